//! Owned and shared arrays, both ways.

use std::sync::Arc;

use dlport::{Device, Element, Error, Refused};
use ndarray::{ArcArray, Array, Array1, ArrayD, Axis, Dimension, IxDyn, Slice};

use super::{ascending, dim_of, directed, from_array_view, layout_of};
use crate::adapters::axes::{axes_by_stride, inverse};
use crate::tensor::{Rights, vector::Start};
use crate::{Tensor, TensorLayout};

/// Takes the array's vector as writable storage. Fails above [`MAX_RANK`](crate::MAX_RANK) axes.
impl<T: Element, D: Dimension> TryFrom<Array<T, D>> for Tensor {
    type Error = Refused<Array<T, D>>;

    fn try_from(array: Array<T, D>) -> Result<Self, Self::Error> {
        let layout = match layout_of::<T>(array.shape(), array.strides()) {
            Ok(layout) => layout,
            Err(error) => return Err(Refused::new(error, array)),
        };
        let (vector, first) = array.into_raw_vec_and_offset();
        let tensor = layout
            .with_byte_offset((first.unwrap_or(0) * size_of::<T>()) as isize)
            .and_then(|layout| Ok(Self::from_vector(vector, layout)?));
        Ok(tensor.expect("an array lies within its vector"))
    }
}

/// A sole handle converts as an `Array` does. Any other becomes a read-only share, which never sees
/// a later write through an `ArcArray`: that copies first.
impl<T: Element, D: Dimension> TryFrom<ArcArray<T, D>> for Tensor {
    type Error = Refused<ArcArray<T, D>>;

    fn try_from(array: ArcArray<T, D>) -> Result<Self, Self::Error> {
        let layout = match from_array_view(&array.view()) {
            Ok(view) => view.layout().clone(),
            Err(error) => return Err(Refused::new(error, array)),
        };
        let shared = match array.try_into_owned_nocopy() {
            Ok(sole) => return Ok(Self::try_from(sole).expect("the layout has been checked")),
            Err(shared) => shared.into_dyn(),
        };
        let data = shared.as_ptr().cast_mut().cast();
        // SAFETY: the handle keeps the elements live and in place. ndarray writes them only through
        // a sole handle, and nothing here writes through this one.
        Ok(unsafe {
            Self::from_storage(
                Arc::new(shared),
                data,
                Device::CPU,
                &layout,
                Rights::ReadOnly,
            )
        })
    }
}

/// Takes the vector behind a sole handle. Elements must not overlap, and if they have gaps the
/// lowest must be the vector's first. [`copy_to_array`](super::copy_to_array) takes any tensor.
impl<T: Element, D: Dimension> TryFrom<Tensor> for Array<T, D> {
    type Error = Refused<Tensor>;

    fn try_from(tensor: Tensor) -> Result<Self, Self::Error> {
        let layout = tensor.layout();
        let shape = match layout.check_writable().and_then(|()| ascending(&layout)) {
            Ok(shape) => shape,
            Err(error) => return Err(Refused::new(error, tensor)),
        };
        let has_gaps = layout.byte_span().len() > layout.len().saturating_mul(size_of::<T>());
        let start = if has_gaps {
            Start::First
        } else {
            Start::Anywhere
        };
        let array = match tensor.into_vector(start)? {
            (vector, 0) => Self::from_shape_vec(shape, vector),
            (vector, skipped) => dense_tail(vector, skipped, &layout).into_dimensionality(),
        };
        let array = array.expect("the layout has been checked");
        Ok(directed(array, layout.strides()))
    }
}

/// No constructor takes an offset, so this slices a flat array and then shapes it.
fn dense_tail<T>(vector: Vec<T>, skipped: usize, layout: &TensorLayout) -> ArrayD<T> {
    let order = axes_by_stride(layout.strides());
    let shape: Vec<usize> = order.iter().map(|&axis| layout.shape()[axis]).collect();
    Array1::from(vector)
        .slice_axis_move(Axis(0), Slice::from(skipped..))
        .into_shape_with_order(shape)
        .expect("a dense layout has as many elements as its span")
        .permuted_axes(inverse(&order))
}

/// Gives a share of the `ArcArray` that the tensor came from, if it still has that array's layout.
/// Any other tensor converts as it does to an `Array`.
impl<T: Element, D: Dimension> TryFrom<Tensor> for ArcArray<T, D> {
    type Error = Refused<Tensor>;

    fn try_from(tensor: Tensor) -> Result<Self, Self::Error> {
        match original(&tensor) {
            Ok(Some(array)) => Ok(array),
            Ok(None) => Array::try_from(tensor).map(Array::into_shared),
            Err(error) => Err(Refused::new(error, tensor)),
        }
    }
}

fn original<T: Element, D: Dimension>(tensor: &Tensor) -> Result<Option<ArcArray<T, D>>, Error> {
    dim_of::<D>(tensor.shape())?;
    let layout = tensor.layout();
    Ok((tensor.storage::<ArcArray<T, IxDyn>>())
        .filter(|array| layout_of::<T>(array.shape(), array.strides()) == Ok(layout))
        .and_then(|array| array.clone().into_dimensionality().ok()))
}
