//! Transposes a tensor that is too large for the caches.
//!
//! An ordinary store first reads its line from memory. Here blocks are transposed into a stage on
//! the stack, and leave it as whole lines through non-temporal stores, which read nothing.

#![allow(
    clippy::arithmetic_side_effects,
    reason = "positions lie in a row, whose bytes fit `isize`, or less than a strip beyond"
)]

use core::{arch::x86_64::*, mem::MaybeUninit, ops::Range, ptr};

use super::super::{
    super::plane::{Axis, pieces},
    Cursor, Kernel, Plane, Tile,
    sweep::{LINE, PANEL, starts},
};

/// The smallest copy that is taken to outgrow the caches.
const MIN_TOTAL: usize = 8 << 20;

/// The smallest plane that repays a fence.
const MIN_PLANE: usize = 16 << 10;

/// Source rows in a block, which takes one line from each.
const BLOCK_ROWS: usize = 128;

/// Bytes of a source row that are prefetched together: memory is faster in bursts.
const BURST: usize = 4 * LINE;

/// Holds a block, with up to a line more in each destination row.
#[repr(align(64))]
struct Stage(MaybeUninit<[u8; LINE * (BLOCK_ROWS + LINE)]>);

/// The streaming kernel, if the copy is large and its rows have whole lines enough.
#[inline(always)]
pub(super) fn kernel<T: Tile>(plane: &Plane<'_>) -> Option<Kernel> {
    let Plane { x, y, total, .. } = *plane;
    let pays = total >= MIN_TOTAL
        && x.extent >= const { 4 * LINE / T::CELL }
        && y.extent >= const { LINE / T::CELL }
        && x.extent.wrapping_mul(y.extent) >= const { MIN_PLANE / T::CELL };
    pays.then_some(stream::<T>)
}

/// A [`Kernel`] for the planes that [`kernel`] accepts, on a CPU with AVX2.
#[target_feature(enable = "avx2")]
unsafe fn stream<T: Tile>(plane: &Plane<'_>, at: Cursor) {
    let x = Axis {
        dst: T::CELL as isize,
        ..plane.x
    };
    let y = Axis {
        src: T::CELL as isize,
        ..plane.y
    };
    let height = const { LINE / T::CELL };
    let width = const { BLOCK_ROWS * T::CELL };
    let pitch = width + LINE;
    let row_bytes = x.extent * T::CELL;
    let mut stage = Stage(MaybeUninit::uninit());
    let stage = stage.0.as_mut_ptr().cast::<u8>();

    // A strip is `width` bytes of each destination row, counted from the start of the row's first
    // line. Rows that start at different places in a line need the cells of all those places.
    let phase = at.dst.addr() % LINE;
    let in_phase = y.dst % LINE as isize == 0 && phase & const { T::CELL - 1 } == 0;
    let (least_phase, most_phase) = if in_phase { (phase, phase) } else { (0, LINE) };

    for panel in pieces(0..y.extent, const { PANEL / T::CELL }) {
        for strip in pieces(0..row_bytes + most_phase, width) {
            let first = (strip.start.saturating_sub(most_phase) / T::CELL).min(x.extent - T::WIDTH);
            let end = ((strip.end - least_phase) / T::CELL)
                .max(first + T::WIDTH)
                .min(x.extent);
            let cells = Axis {
                extent: end - first,
                ..x
            };
            let corner = at.step(x, first).step(y, panel.start);
            for rows in pieces(panel.clone(), height) {
                // The next burst is further along these rows, or at the start of the next strip.
                let done = (rows.start - panel.start) * T::CELL;
                let next = done - done % BURST + BURST;
                let ahead = if next < panel.len() * T::CELL {
                    corner.offset(0, next as isize)
                } else {
                    corner.step(x, BLOCK_ROWS)
                };
                let top = rows.start.min(y.extent - height);
                let src = at.step(x, first).step(y, top).src;
                // SAFETY: the block lies in the plane. The stage has `height` rows of `pitch`
                // bytes, and the cells take no more than that.
                unsafe {
                    fill::<T>(
                        Cursor { dst: stage, src },
                        pitch,
                        cells,
                        ahead,
                        done % BURST / LINE,
                    )
                };
                for row in rows {
                    let dst = at.step(y, row).dst;
                    let src = stage
                        .wrapping_add((row - top) * pitch)
                        .wrapping_sub(first * T::CELL);
                    let phase = dst.addr() % LINE;
                    let bytes = strip.start.saturating_sub(phase)
                        ..(strip.start + width - phase).min(row_bytes);
                    // SAFETY: the bytes lie in the row, and in the staged cells, since the row's
                    // phase is between the least and the most. No other strip has them.
                    unsafe { write_through(Cursor { dst, src }, bytes) };
                }
            }
        }
    }
    _mm_sfence();
}

/// Transposes a line of each source row along `x` into rows of `pitch` bytes. Meanwhile it
/// prefetches a burst of every fourth row from `ahead`; `turn` says which of the four.
///
/// # Safety
///
/// The CPU has AVX2, `x` is at least a tile long, and both sides of the block are accessible.
#[inline(always)]
unsafe fn fill<T: Tile>(at: Cursor, pitch: usize, x: Axis, ahead: Cursor, turn: usize) {
    let height = const { LINE / T::CELL };
    let y = Axis {
        extent: height,
        dst: pitch as isize,
        src: T::CELL as isize,
    };
    for column in starts(0..x.extent, T::WIDTH, x.extent) {
        for row in pieces(0..T::WIDTH, BURST / LINE) {
            let burst = ahead.step(x, column + row.start + turn).src;
            for line in 0..BURST / LINE {
                // SAFETY: SSE is in the baseline. A prefetch is a hint, which reads nothing that
                // a program can observe and cannot fault.
                unsafe { _mm_prefetch::<_MM_HINT_T1>(burst.wrapping_add(line * LINE).cast()) };
            }
        }
        for row in starts(0..height, T::HEIGHT, height) {
            // SAFETY: `starts` keeps the tile inside the block.
            unsafe { T::copy(at.step(x, column).step(y, row), y.dst, x.src) };
        }
    }
}

/// Copies a range of bytes: whole lines past the caches, and the ends through them.
///
/// # Safety
///
/// The range is readable and writable from the cursor, and is not touched again before a fence.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn write_through(at: Cursor, Range { mut start, end }: Range<usize>) {
    while start < end {
        let Cursor { dst, src } = at.offset(start as isize, start as isize);
        let count = (LINE - dst.addr() % LINE).min(end - start);
        // SAFETY: `count` bytes remain in the range, and a whole line is aligned.
        unsafe {
            if count == LINE {
                _mm256_stream_si256(dst.cast(), _mm256_loadu_si256(src.cast()));
                _mm256_stream_si256(dst.add(32).cast(), _mm256_loadu_si256(src.add(32).cast()));
            } else {
                ptr::copy_nonoverlapping(src, dst, count);
            }
        }
        start += count;
    }
}
