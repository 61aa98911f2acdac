//! Converts to and from `ndarray`'s arrays and views, of any strides and of static or dynamic rank.
//!
//! `Array`, `ArcArray`, `ArrayView` and `ArrayViewMut` convert from a [`Tensor`] with `TryFrom`,
//! and the first two convert to one. The functions here do the same for borrowed views.
//!
//! ```
//! use dlport_std::Tensor;
//! use ndarray::{Array2, ArrayView2, array};
//!
//! let tensor = Tensor::try_from(array![[1, 2, 3], [4, 5, 6]])?.flip(1)?;
//! assert_eq!(ArrayView2::<i32>::try_from(&tensor)?[[0, 0]], 3);
//! assert_eq!(Array2::<i32>::try_from(tensor)?, array![[3, 2, 1], [6, 5, 4]]);
//! # Ok::<(), dlport_std::Error>(())
//! ```

mod owned;
mod views;

use dlport::{Element, ErrorKind, capped};
use ndarray::{Array, ArrayBase, Axis, Dimension, RawData, ShapeBuilder, StrideShape};
pub use views::{from_array_view, from_array_view_mut, to_array_view, to_array_view_mut};

use super::axes::check_nonzero_product;
use crate::{Error, Tensor, TensorLayout};

/// Copies a tensor of any layout, alignment and storage to a new row-major array.
///
/// # Errors
/// If the rank is not `D`'s, the shape is empty with other extents that overflow, or as for
/// [`Tensor::to_vec`].
pub fn copy_to_array<T: Element, D: Dimension>(tensor: &Tensor) -> Result<Array<T, D>, Error> {
    let dim: D = dim_of(tensor.shape()).map_err(tensor.cannot("make an array of"))?;
    Ok(Array::from_shape_vec(dim, tensor.to_vec()?).expect("the shape has been checked"))
}

fn layout_of<T: Element>(
    shape: &[usize],
    strides: &[isize],
) -> Result<TensorLayout, dlport::Error> {
    let strides: Vec<i64> = strides.iter().map(|&stride| stride as i64).collect();
    TensorLayout::new(T::DTYPE, shape, &strides)
}

/// Checks a shape against `D`'s rank and ndarray's limit on size.
fn dim_of<D: Dimension>(shape: &[usize]) -> Result<D, dlport::Error> {
    let found = shape.len();
    if let Some(expected) = D::NDIM.filter(|&expected| expected != found) {
        return Err(ErrorKind::RankMismatch { expected, found }.into());
    }
    check_nonzero_product(shape)?;
    let mut dim = D::zeros(found);
    dim.slice_mut().copy_from_slice(shape);
    Ok(dim)
}

/// The layout as ndarray's constructors take it: from the lowest element, with no stride negative.
///
/// ndarray computes with the strides of unit axes and of empty arrays, which may be anything here,
/// so those become 0.
fn ascending<D: Dimension, const N: usize>(
    layout: &capped::Layout<N>,
) -> Result<StrideShape<D>, dlport::Error> {
    let dim: D = dim_of(layout.shape())?;
    if layout.is_empty() {
        return Ok(dim.into());
    }
    let mut strides = D::zeros(layout.rank());
    for axis in (0..layout.rank()).filter(|&axis| dim[axis] > 1) {
        strides[axis] = layout.strides()[axis].unsigned_abs() as usize;
    }
    Ok(dim.strides(strides))
}

/// Turns an array that ascends into one with the directions of `strides`.
fn directed<S: RawData, D: Dimension>(
    mut array: ArrayBase<S, D>,
    strides: &[i64],
) -> ArrayBase<S, D> {
    for axis in (0..strides.len()).filter(|&axis| strides[axis] < 0) {
        array.invert_axis(Axis(axis));
    }
    array
}
