//! The plain copy: one element at a time, found from its row-major position.

use crate::layout::{Layout, distance};
use crate::view::Place;

/// How many elements lie between element 0 and the `n`th in row-major order.
fn offset_of_nth<const N: usize>(layout: &Layout<N>, mut n: usize) -> isize {
    layout
        .axes()
        .rev()
        .fold(0isize, |offset, (extent, stride)| {
            let index = n.checked_rem(extent).unwrap_or(0);
            n = n.checked_div(extent).unwrap_or(0);
            offset.wrapping_add(distance(index, stride))
        })
}

/// # Safety
/// Both must have the same dtype and shape. `from` must be valid for reads, and `to` for reads and
/// writes. No byte of `to` may belong to `from`, nor to two elements unless they are packed.
pub(super) unsafe fn copy<const N: usize, const M: usize>(to: &Place<N>, from: &Place<M>) {
    let dtype = to.layout.dtype();
    for n in 0..to.layout.len() {
        let (to_offset, from_offset) =
            (offset_of_nth(&to.layout, n), offset_of_nth(&from.layout, n));
        if let Some(size) = dtype.size() {
            let target = to
                .first()
                .wrapping_offset(to_offset.wrapping_mul(size as isize));
            let source = from
                .first()
                .wrapping_offset(from_offset.wrapping_mul(size as isize));
            // SAFETY: each is one whole element, and the two share no byte.
            unsafe { target.copy_from_nonoverlapping(source, size) };
            continue;
        }
        let bits = dtype.element_bits() as isize;
        for bit in 0..bits {
            let (target, target_shift) = to.bit(to_offset.wrapping_mul(bits).wrapping_add(bit));
            let (source, source_shift) = from.bit(from_offset.wrapping_mul(bits).wrapping_add(bit));
            // SAFETY: each byte holds a bit of an element. The target's other bits are kept.
            unsafe {
                let value = source.read().wrapping_shr(source_shift.into()) & 1;
                let others = target.read() & !1u8.wrapping_shl(target_shift.into());
                target.write(others | value.wrapping_shl(target_shift.into()));
            }
        }
    }
}
