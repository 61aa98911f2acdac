//! Orders of axes, and limits on shapes, as the other crates need them.

#![forbid(unsafe_code)]

use std::cmp::Reverse;

use dlport::{Error, ErrorKind};

/// The axes from the coarsest to the finest.
pub(super) fn axes_by_stride(strides: &[i64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..strides.len()).collect();
    order.sort_by_key(|&axis| Reverse(strides[axis].unsigned_abs()));
    order
}

/// Checks that the layout is row-major in some order of its axes, and gives that order.
#[cfg(any(feature = "candle-0_11", feature = "image-0_25"))]
pub(super) fn dense_order<const N: usize>(
    layout: &dlport::capped::Layout<N>,
) -> Result<Vec<usize>, Error> {
    let order = axes_by_stride(layout.strides());
    let mut finer = 1;
    for &axis in order.iter().rev().filter(|_| !layout.is_empty()) {
        let (extent, stride) = (layout.shape()[axis], layout.strides()[axis]);
        if extent > 1 && stride != finer as i64 {
            return Err(ErrorKind::NotContiguous { axis, stride }.into());
        }
        finer *= extent;
    }
    Ok(order)
}

/// The permutation that undoes `order`.
#[cfg(any(feature = "candle-0_11", feature = "ndarray-0_17"))]
pub(super) fn inverse(order: &[usize]) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..order.len()).collect();
    positions.sort_by_key(|&position| order[position]);
    positions
}

/// Other crates multiply the extents of an empty shape too, which the validator does not limit.
pub(super) fn check_nonzero_product(shape: &[usize]) -> Result<(), Error> {
    let mut product = 1isize;
    for (axis, &extent) in shape.iter().enumerate() {
        product = (isize::try_from(extent.max(1)).ok())
            .and_then(|extent| product.checked_mul(extent))
            .ok_or(ErrorKind::CountOverflow { axis, extent })?;
    }
    Ok(())
}

/// A stride that does not fit becomes one that the validator refuses wherever it matters.
#[cfg(any(feature = "candle-0_11", feature = "image-0_25"))]
pub(super) fn signed_stride(stride: usize) -> i64 {
    stride.try_into().unwrap_or(i64::MAX)
}
