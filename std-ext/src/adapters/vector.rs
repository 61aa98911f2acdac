//! What the crates that keep their arrays in a `Vec` have in common.

use std::{any::Any, cmp::Reverse, mem, sync::Arc};

use dlport::{Device, Element, Error, ErrorKind, Refused};

use crate::{Tensor, TensorLayout, TensorView};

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

/// Takes a vector as the storage of the elements that `layout` addresses in it.
#[cfg(any(feature = "image-0_25", feature = "ndarray-0_17"))]
pub(super) fn from_vector<T: Element>(
    mut vector: Vec<T>,
    layout: TensorLayout,
) -> Result<Tensor, Refused<Vec<T>>> {
    if let Err(error) = TensorView::new(&vector, layout.clone()) {
        return Err(Refused::new(error, vector));
    }
    let data = vector.as_mut_ptr().cast();
    let rights = crate::tensor::Rights::Exclusive;
    // SAFETY: the layout lies in the vector's elements, which stay put when it moves and are ours
    // alone. Only `into_vector` and `try_into_vec` read through it again, and both check `bool`s.
    Ok(unsafe { Tensor::from_storage(Arc::new(vector), data, Device::CPU, &layout, rights) })
}

/// Where in its vector another crate lets a tensor's lowest element be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    First,
    #[cfg(any(feature = "candle-0_11", feature = "ndarray-0_17"))]
    Anywhere,
}

/// Takes the vector behind a sole handle, cut off after the highest element, with the index of the
/// lowest. An empty tensor gives an empty vector, whatever its storage.
pub(super) fn into_vector<T: Element>(
    mut tensor: Tensor,
    start: Start,
) -> Result<(Vec<T>, usize), Refused<Tensor>> {
    if let Err(error) = tensor.raw_view().typed::<T>() {
        return Err(Refused::new(error, tensor));
    }
    if tensor.is_empty() {
        return Ok((Vec::new(), 0));
    }
    let span = tensor.layout().byte_span();
    let lowest = tensor.base_ptr().addr().wrapping_add_signed(span.start);
    // SAFETY: the storage changes only on success, and the tensor is then dropped unused.
    let vector = sole_vector::<T>(unsafe { tensor.storage_mut() }).and_then(|vector| {
        let skipped = (lowest - vector.as_ptr().addr()) / size_of::<T>();
        if skipped > 0 && start == Start::First {
            return Err(ErrorKind::NotVector.into());
        }
        let kept = skipped + span.len() / size_of::<T>();
        // A raw write may have left an invalid `bool` where this tensor no longer looks.
        let whole = TensorLayout::row_major(T::DTYPE, &[kept])?;
        // SAFETY: these are the vector's first elements, and no other handle can write them.
        unsafe { TensorView::from_raw_parts(vector.as_ptr().cast(), Device::CPU, whole) }?
            .typed::<T>()?;
        vector.truncate(kept);
        Ok((mem::take(vector), skipped))
    });
    vector.map_err(|error| Refused::new(error, tensor))
}

fn sole_vector<T: Element>(storage: &mut Arc<dyn Any + Send + Sync>) -> Result<&mut Vec<T>, Error> {
    if !storage.is::<Vec<T>>() {
        return Err(ErrorKind::NotVector.into());
    }
    let vector = Arc::get_mut(storage).and_then(|storage| storage.downcast_mut());
    vector.ok_or(ErrorKind::NotExclusive.into())
}
