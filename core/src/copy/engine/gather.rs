//! Joins the destination's short inner axes into one row, with a table of the source's offsets.
//!
//! Without this, a tensor of many short axes spends its time starting and ending loops.

use core::{mem::MaybeUninit, slice};

use super::{
    plane::{Axis, Plane},
    portable::LARGE_CPU,
};

/// The longest row. Small CPUs keep their stack, and do without.
pub(super) const MAX_CELLS: usize = if LARGE_CPU { 128 } else { 0 };

/// A row of this many narrow cells, or half as many wide ones, is long enough by itself.
const LONG_ROW: usize = 32;

/// Whether the plane's rows are dense in the destination, and short.
#[inline(always)]
pub(super) fn suits(plane: &Plane<'_>) -> bool {
    let Plane { x, cell, .. } = *plane;
    let is_short = x.extent
        < if cell < 8 {
            LONG_ROW
        } else {
            const { LONG_ROW / 2 }
        };
    LARGE_CPU && is_short && x.dst == cell as isize
}

/// Moves leading axes from `rest` into the `x` of a plane that [`suits`]. One axis always stays,
/// so that the table is used more than once. Says whether any moved.
#[inline(always)]
pub(super) fn join<'a>(
    plane: &mut Plane<'a>,
    rest: &mut &mut [Axis],
    table: &'a mut [MaybeUninit<isize>; MAX_CELLS],
) -> bool {
    let table = table.as_mut_ptr().cast::<isize>();
    let mut row = plane.x;
    let mut filled = 0;
    while let [next, _, ..] = **rest
        && next.dst == row.stride_beyond(row.dst)
        && row.extent.wrapping_mul(next.extent) <= MAX_CELLS
    {
        let longer = row.extent.wrapping_mul(next.extent);
        // SAFETY: `longer` entries fit the table, and each that is read is already written.
        unsafe {
            for index in filled..row.extent {
                table.add(index).write(row.src.wrapping_mul(index as isize));
            }
            for index in row.extent..longer {
                let entry = table.add(index);
                entry.write(entry.sub(row.extent).read().wrapping_add(next.src));
            }
        }
        (row.extent, filled) = (longer, longer);
        rest.split_off_first_mut();
    }
    if filled > 0 {
        // No stride is further than this one, so any other axis may become `y`.
        plane.x = Axis {
            src: isize::MIN,
            ..row
        };
        // SAFETY: the loop wrote `filled` entries of a table that is borrowed for `'a`.
        plane.offsets = unsafe { slice::from_raw_parts(table, filled) };
    }
    filled > 0
}
