//! Transposing tiles that write whole registers.

use core::arch::x86_64::*;

use super::{
    super::{Cursor, Kernel, Plane, Tile, square, transpose_with},
    load_halves, load_rows, store_rows, stream,
};

/// The kernel with the largest tile that fits the plane.
#[inline(always)]
pub(in super::super) fn transpose(plane: &Plane<'_>) -> Option<Kernel> {
    // Narrow cells take `Oblong`, since `Quadrants` would need more than the 16 registers.
    match plane.cell {
        1 => with::<Oblong<1, 16>>(plane),
        2 => with::<Oblong<2, 8>>(plane),
        4 => with::<Quadrants<4, 4>>(plane),
        8 => with::<Quadrants<8, 2>>(plane),
        // Within the caches, cells this wide go faster one at a time.
        16 => stream::kernel::<Quadrants<16, 1>>(plane),
        _ => None,
    }
    .or_else(|| square::transpose(plane))
}

#[inline(always)]
fn with<T: Tile>(plane: &Plane<'_>) -> Option<Kernel> {
    stream::kernel::<T>(plane).or_else(|| transpose_with::<T>(plane))
}

/// Two squares side by side, one in each half of the registers. A half holds `N` cells.
struct Oblong<const CELL: usize, const N: usize>;

impl<const CELL: usize, const N: usize> Tile for Oblong<CELL, N> {
    const CELL: usize = CELL;
    const WIDTH: usize = 2 * N;
    const HEIGHT: usize = N;

    #[inline(always)]
    unsafe fn copy(at: Cursor, dst_row: isize, src_row: isize) {
        // SAFETY: the tile is `2 * N` source rows of 16 bytes, and `N` destination rows of 32.
        // The caller vouches for AVX2.
        unsafe {
            let mut rows = load_halves::<N>(at.src, src_row);
            square::interleave::<_, CELL, N>(&mut rows);
            store_rows(at.dst, dst_row, &rows);
        }
    }
}

/// Four squares, of which two change places. Half a register holds `N` cells.
struct Quadrants<const CELL: usize, const N: usize>;

impl<const CELL: usize, const N: usize> Tile for Quadrants<CELL, N> {
    const CELL: usize = CELL;
    const WIDTH: usize = 2 * N;
    const HEIGHT: usize = 2 * N;

    #[inline(always)]
    unsafe fn copy(at: Cursor, dst_row: isize, src_row: isize) {
        let second = at.offset(
            dst_row.wrapping_mul(N as isize),
            src_row.wrapping_mul(N as isize),
        );
        // SAFETY: the tile is `2 * N` rows of 32 bytes on either side. The caller vouches for AVX2.
        unsafe {
            let mut upper = load_rows::<N>(at.src, src_row);
            let mut lower = load_rows::<N>(second.src, src_row);
            square::interleave::<_, CELL, N>(&mut upper);
            square::interleave::<_, CELL, N>(&mut lower);
            for (upper, lower) in upper.iter_mut().zip(&mut lower) {
                (*upper, *lower) = (
                    _mm256_permute2x128_si256::<0x20>(*upper, *lower),
                    _mm256_permute2x128_si256::<0x31>(*upper, *lower),
                );
            }
            store_rows(at.dst, dst_row, &upper);
            store_rows(second.dst, dst_row, &lower);
        }
    }
}
