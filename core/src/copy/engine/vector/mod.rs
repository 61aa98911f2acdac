//! Recognises the planes that vector code can copy, and picks a tile for each.
//!
//! One instruction set is compiled, as `native`. It supplies the tiles, which [`sweep`] lays over
//! a plane. Tiles hold whole cells only, and the last in a row overlaps the one before it, so a
//! vector never touches a gap or a byte past an edge.

#[cfg_attr(target_arch = "x86_64", path = "avx2/mod.rs")]
#[cfg_attr(target_arch = "aarch64", path = "neon.rs")]
#[cfg_attr(target_arch = "hexagon", path = "hvx.rs")]
mod native;
#[cfg(not(target_arch = "hexagon"))]
mod square;
mod sweep;

use super::plane::{Cursor, Kernel, Plane};
use native::{Deinterleave, Interleave, Reverse};

/// A plane of no more bytes stays in the cache in any order, so the simplest loop is the fastest.
const SMALL_PLANE: usize = 8 << 10;

/// A block of `WIDTH` cells along `x` by `HEIGHT` along `y`, which is copied in registers.
trait Tile {
    /// Bytes in a cell.
    const CELL: usize;
    const WIDTH: usize;
    const HEIGHT: usize;

    /// Copies the block at the cursor. `dst_row` is the plane's `y.dst`, `src_row` its `x.src`.
    ///
    /// # Safety
    ///
    /// The CPU has the instruction set. The block lies in a plane that meets the terms of
    /// [`Kernel`], and has the pattern that [`kernel`] requires of this kind of tile.
    unsafe fn copy(at: Cursor, dst_row: isize, src_row: isize);

    #[inline(always)]
    fn fits(plane: &Plane<'_>) -> bool {
        plane.x.extent >= Self::WIDTH && plane.y.extent >= Self::HEIGHT
    }
}

/// A vector kernel for the plane, if its pattern and this CPU allow one.
#[inline]
pub(super) fn kernel(plane: &Plane<'_>) -> Option<Kernel> {
    if plane.x.dst != plane.cell as isize || !native::is_available() {
        return None;
    }
    match plane.cell {
        1 => for_cell::<1>(plane),
        2 => for_cell::<2>(plane),
        4 => for_cell::<4>(plane),
        8 => for_cell::<8>(plane),
        16 if plane.y.src == 16 => native::transpose(plane),
        _ => None,
    }
}

/// The destination is dense along `x`.
#[inline(always)]
fn for_cell<const CELL: usize>(plane: &Plane<'_>) -> Option<Kernel> {
    if plane.x.src == const { -(CELL as isize) } {
        return Reverse::<CELL>::fits(plane).then_some(sweep::rows::<Reverse<CELL>>);
    }
    if plane.y.src != CELL as isize {
        return None;
    }
    (channels::<CELL, 2>(plane))
        .or_else(|| channels::<CELL, 3>(plane))
        .or_else(|| channels::<CELL, 4>(plane))
        .or_else(|| native::transpose(plane))
}

/// The destination is dense along `x` and the source along `y`. One side may be dense pixels.
#[inline(always)]
fn channels<const CELL: usize, const CHANNELS: usize>(plane: &Plane<'_>) -> Option<Kernel> {
    let Plane { x, y, .. } = *plane;
    let pixel = const { (CELL * CHANNELS) as isize };
    if x.extent == CHANNELS && y.dst == pixel && Interleave::<CELL, CHANNELS>::fits(plane) {
        Some(sweep::column::<Interleave<CELL, CHANNELS>>)
    } else if y.extent == CHANNELS && x.src == pixel && Deinterleave::<CELL, CHANNELS>::fits(plane)
    {
        Some(sweep::rows::<Deinterleave<CELL, CHANNELS>>)
    } else {
        None
    }
}

/// The kernel that transposes the plane with tiles of `T`, if one fits.
#[inline(always)]
fn transpose_with<T: Tile>(plane: &Plane<'_>) -> Option<Kernel> {
    let is_small = plane.x.extent.wrapping_mul(plane.y.extent) <= const { SMALL_PLANE / T::CELL };
    T::fits(plane).then_some(if is_small {
        sweep::rows::<T>
    } else {
        sweep::strips::<T>
    })
}

/// Builds an array of bytes at compile time, from an expression of each index.
macro_rules! table {
    ($len:expr, |$index:ident| $value:expr) => {
        const {
            let mut table = [0u8; $len];
            let mut rest: &mut [u8] = &mut table;
            let mut $index = 0usize;
            while let [entry, tail @ ..] = rest {
                #[allow(clippy::arithmetic_side_effects, reason = "the compiler evaluates it")]
                let value = $value;
                *entry = value as u8;
                rest = tail;
                $index += 1;
            }
            table
        }
    };
}
use table;
