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
    super::{
        ahead::prefetch,
        plane::{Axis, LINE, pieces},
    },
    Cursor, Kernel, Plane, Tile,
    sweep::{PANEL, line, starts, transposed_axes},
};

/// The smallest copy that is taken to outgrow the caches.
const MIN_TOTAL: usize = 8 << 20;

/// The smallest plane that repays a fence.
const MIN_PLANE: usize = 16 << 10;

/// Source rows in a block, which takes one line from each.
const BLOCK_ROWS: usize = 128;

/// Lines of a source row that are prefetched together: memory is faster in bursts.
const BURST_LINES: usize = 4;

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
    let [x, y] = transposed_axes::<T>(plane);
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

    // Panels keep the destination's pages in the TLB until the next strip, if there is one.
    let panel_cells = if x.extent > BLOCK_ROWS {
        PANEL / T::CELL
    } else {
        y.extent
    };
    for panel in pieces(0..y.extent, panel_cells) {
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
                let top = rows.start.min(y.extent - height);
                let src = at.step(x, first).step(y, top).src;
                // SAFETY: the block lies in the plane. The stage has `height` rows of `pitch`
                // bytes, and the cells take no more than that.
                unsafe { fill::<T>(Cursor { dst: stage, src }, pitch, cells) };

                let done = (rows.start - panel.start) * T::CELL;
                let mut bursts = next_bursts(corner, cells, done, panel.len() * T::CELL);
                for row in rows {
                    // Between the stores, so that reading and writing overlap.
                    let share = cells.extent.div_ceil(BURST_LINES * height);
                    bursts.by_ref().take(share).for_each(prefetch_burst);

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

/// Transposes a line of each source row along `x` into rows of `pitch` bytes.
///
/// # Safety
///
/// The CPU has AVX2, `x` is at least a tile long, and both sides of the block are accessible.
#[inline(always)]
unsafe fn fill<T: Tile>(at: Cursor, pitch: usize, x: Axis) {
    let y = Axis {
        extent: LINE / T::CELL,
        dst: pitch as isize,
        src: T::CELL as isize,
    };
    for column in starts(0..x.extent, T::WIDTH, x.extent) {
        // SAFETY: `starts` keeps the tiles inside the block.
        unsafe { line::<T>(at.step(x, column), y, T::HEIGHT, y.dst, x.src) };
    }
}

/// One block's share of the bursts that come next, `done` bytes into source rows of `len`. They
/// are further along the same rows, or at the start of the next strip's.
#[inline(always)]
fn next_bursts(
    corner: Cursor,
    x: Axis,
    done: usize,
    len: usize,
) -> impl Iterator<Item = *const u8> {
    let (burst, turn) = (done / LINE / BURST_LINES, done / LINE % BURST_LINES);
    let next = (burst + 1) * BURST_LINES * LINE;
    let ahead = if next < len {
        corner.offset(0, next as isize)
    } else {
        corner.step(x, BLOCK_ROWS)
    };
    pieces(turn..x.extent, BURST_LINES).map(move |rows| ahead.step(x, rows.start).src)
}

#[inline(always)]
fn prefetch_burst(burst: *const u8) {
    for piece in 0..BURST_LINES {
        // The last byte of each piece: the first may share a line with the burst before.
        prefetch(burst.wrapping_add(piece * LINE + LINE - 1));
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
    let part = |start: usize| at.offset(start as isize, start as isize);
    let head = (part(start).dst.addr().wrapping_neg() % LINE).min(end.saturating_sub(start));
    // SAFETY: the head, the whole lines and the tail lie in the range, and the lines are aligned.
    unsafe {
        if head > 0 {
            ptr::copy_nonoverlapping(part(start).src, part(start).dst, head);
            start += head;
        }
        while start + LINE <= end {
            let Cursor { dst, src } = part(start);
            _mm256_stream_si256(dst.cast(), _mm256_loadu_si256(src.cast()));
            _mm256_stream_si256(dst.add(32).cast(), _mm256_loadu_si256(src.add(32).cast()));
            start += LINE;
        }
        if start < end {
            ptr::copy_nonoverlapping(part(start).src, part(start).dst, end - start);
        }
    }
}
