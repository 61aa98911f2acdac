//! Borrowed views, both ways.

use std::ptr::NonNull;

use dlport::{Device, Element, Refused, capped};
use ndarray::{ArrayView, ArrayViewMut, Dimension};

use super::{ascending, directed, layout_of};
use crate::{Error, Tensor, TensorView, TensorViewMut};

/// Views an array's elements.
///
/// # Errors
/// If it has more than [`MAX_RANK`](crate::MAX_RANK) axes.
pub fn from_array_view<'a, T: Element, D: Dimension>(
    array: &ArrayView<'a, T, D>,
) -> Result<TensorView<'a, T>, dlport::Error> {
    let layout = layout_of::<T>(array.shape(), array.strides())?;
    // SAFETY: these are the array's elements, which it borrows from one allocation for `'a`.
    unsafe { TensorView::from_raw_parts(array.as_ptr().cast(), Device::CPU, layout) }?.typed()
}

/// Views an array's elements mutably.
///
/// # Errors
/// If it has more than [`MAX_RANK`](crate::MAX_RANK) axes, or axes that interleave.
pub fn from_array_view_mut<'a, T: Element, D: Dimension>(
    mut array: ArrayViewMut<'a, T, D>,
) -> Result<TensorViewMut<'a, T>, Refused<ArrayViewMut<'a, T, D>>> {
    let data = array.as_mut_ptr().cast();
    let view = layout_of::<T>(array.shape(), array.strides()).and_then(|layout| {
        // SAFETY: the elements are the array's alone for `'a`, and it is given up if the view is
        // kept. The view is typed before anyone sees it, so it leaves only valid `T`s.
        unsafe { TensorViewMut::from_raw_parts(data, Device::CPU, layout) }?.typed()
    });
    view.map_err(|error| Refused::new(error, array))
}

/// The lowest element, or an aligned stand-in if there is none.
fn lowest<T, const N: usize>(data: *mut T, layout: &capped::Layout<N>) -> *mut T {
    if layout.is_empty() {
        NonNull::dangling().as_ptr()
    } else {
        data.wrapping_byte_offset(layout.byte_span().start)
    }
}

/// Views the elements as an array.
///
/// # Errors
/// If the rank is not `D`'s, or the shape is empty with other extents that overflow.
pub fn to_array_view<'a, T: Element, D: Dimension, const N: usize>(
    view: &capped::View<'a, T, N>,
) -> Result<ArrayView<'a, T, D>, dlport::Error> {
    let layout = view.layout();
    let (shape, data) = (ascending(layout)?, view.base_ptr().cast_mut().cast::<T>());
    // SAFETY: from the lowest element, `shape` addresses the view's elements: valid, aligned and
    // unwritten for `'a`, in one allocation. The layout and `ascending` keep all sizes in `isize`.
    let array = unsafe { ArrayView::from_shape_ptr(shape, lowest(data, layout)) };
    Ok(directed(array, layout.strides()))
}

/// Views the elements as a mutable array.
///
/// # Errors
/// As for [`to_array_view`].
pub fn to_array_view_mut<'a, T: Element, D: Dimension, const N: usize>(
    mut view: capped::ViewMut<'a, T, N>,
) -> Result<ArrayViewMut<'a, T, D>, Refused<capped::ViewMut<'a, T, N>>> {
    let (data, layout) = (view.base_mut_ptr().cast(), view.layout());
    let shape = match ascending(layout) {
        Ok(shape) => shape,
        Err(error) => return Err(Refused::new(error, view)),
    };
    // SAFETY: as in `to_array_view`. The view is given up, and its elements do not overlap.
    let array = unsafe { ArrayViewMut::from_shape_ptr(shape, lowest(data, layout)) };
    Ok(directed(array, layout.strides()))
}

/// Fails as [`Tensor::view`] and [`to_array_view`] do.
impl<'a, T: Element, D: Dimension> TryFrom<&'a Tensor> for ArrayView<'a, T, D> {
    type Error = Error;

    fn try_from(tensor: &'a Tensor) -> Result<Self, Error> {
        to_array_view(&tensor.view()?).map_err(tensor.cannot("make an array of"))
    }
}

/// Fails as [`Tensor::view_mut`] and [`to_array_view_mut`] do.
impl<'a, T: Element, D: Dimension> TryFrom<&'a mut Tensor> for ArrayViewMut<'a, T, D> {
    type Error = Error;

    fn try_from(tensor: &'a mut Tensor) -> Result<Self, Error> {
        Ok(to_array_view_mut(tensor.view_mut()?)?)
    }
}
