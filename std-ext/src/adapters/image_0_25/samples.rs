//! `FlatSamples`, whose strides are free but never negative.

use dlport::{Element, ErrorKind, Refused, capped};
use image::flat::{FlatSamples, SampleLayout};

use super::Extents;
use crate::adapters::axes::{dense_order, signed_stride};
use crate::tensor::vector::Start;
use crate::{Error, Tensor, TensorLayout, TensorView, TensorViewMut};

fn layout_of<T: Element>(samples: &SampleLayout) -> Result<TensorLayout, dlport::Error> {
    let (channels, width, height) = samples.extents();
    let (channel, column, row) = samples.strides_cwh();
    let strides = [row, column, channel].map(signed_stride);
    TensorLayout::new(T::DTYPE, &[height, width, channels], &strides)
}

fn sample_layout<const N: usize>(
    layout: &capped::Layout<N>,
) -> Result<SampleLayout, dlport::Error> {
    let Extents {
        height,
        width,
        channels,
    } = Extents::of(layout.shape())?;
    let mut samples = SampleLayout::row_major_packed(channels, width, height);
    if layout.is_contiguous() {
        return Ok(samples);
    }
    // `image` judges the strides of unit axes too. Each keeps a dense one: a lone channel is finer
    // than every other axis, and a lone row or column coarser.
    let mut strides = [None, None, Some(1)];
    let mut coarsest = 1;
    for (axis, (&extent, &stride)) in layout.shape().iter().zip(layout.strides()).enumerate() {
        if extent > 1 {
            let stride =
                usize::try_from(stride).map_err(|_| ErrorKind::NotContiguous { axis, stride })?;
            strides[axis] = Some(stride);
            coarsest = stride.saturating_mul(extent).max(coarsest);
        }
    }
    [
        samples.height_stride,
        samples.width_stride,
        samples.channel_stride,
    ] = strides.map(|stride| stride.unwrap_or(coarsest));
    Ok(samples)
}

fn flat<B>(samples: B, layout: SampleLayout) -> FlatSamples<B> {
    FlatSamples {
        samples,
        layout,
        color_hint: None,
    }
}

/// Views samples, such as those of `ImageBuffer::as_flat_samples` over any container.
///
/// # Errors
/// If the layout overflows or reaches outside the samples.
pub fn from_flat_samples<'a, T: Element>(
    flat: &FlatSamples<&'a [T]>,
) -> Result<TensorView<'a, T>, dlport::Error> {
    TensorView::new(flat.samples, layout_of::<T>(&flat.layout)?)
}

/// Views samples mutably.
///
/// # Errors
/// As for [`from_flat_samples`], or if samples may overlap.
pub fn from_flat_samples_mut<T: Element>(
    flat: FlatSamples<&mut [T]>,
) -> Result<TensorViewMut<'_, T>, Refused<FlatSamples<&mut [T]>>> {
    let checked = from_flat_samples(&flat.as_ref()).and_then(|view| {
        view.layout().check_writable()?;
        Ok(view.layout().clone())
    });
    match checked {
        Ok(layout) => Ok(TensorViewMut::new(flat.samples, layout).expect("the layout is checked")),
        Err(error) => Err(Refused::new(error, flat)),
    }
}

/// Views the elements as samples. `FlatSamples::try_into_buffer` makes an image of row-major ones.
///
/// # Errors
/// If the shape is not an image's, or the view is not dense in some order of its axes: the samples
/// are a slice, which must not cover a gap.
pub fn to_flat_samples<'a, T: Element, const N: usize>(
    view: &capped::View<'a, T, N>,
) -> Result<FlatSamples<&'a [T]>, dlport::Error> {
    let layout = sample_layout(view.layout())?;
    let in_memory_order = view.permute(&dense_order(view.layout())?)?;
    Ok(flat(in_memory_order.as_slice()?, layout))
}

/// Views the elements as mutable samples.
///
/// # Errors
/// As for [`to_flat_samples`].
pub fn to_flat_samples_mut<T: Element, const N: usize>(
    view: capped::ViewMut<'_, T, N>,
) -> Result<FlatSamples<&mut [T]>, Refused<capped::ViewMut<'_, T, N>>> {
    let checked =
        sample_layout(view.layout()).and_then(|layout| Ok((layout, dense_order(view.layout())?)));
    match checked {
        Ok((layout, order)) => {
            let samples = view.permute(&order).and_then(|view| view.into_slice());
            Ok(flat(
                samples.expect("the view is dense in this order"),
                layout,
            ))
        }
        Err(error) => Err(Refused::new(error, view)),
    }
}

/// Takes the samples as storage. Fails as [`from_flat_samples`] does.
impl<T: Element> TryFrom<FlatSamples<Vec<T>>> for Tensor {
    type Error = Refused<FlatSamples<Vec<T>>>;

    fn try_from(flat: FlatSamples<Vec<T>>) -> Result<Self, Self::Error> {
        let layout = match layout_of::<T>(&flat.layout) {
            Ok(layout) => layout,
            Err(error) => return Err(Refused::new(error, flat)),
        };
        Self::from_vector(flat.samples, layout).map_err(|refused| {
            let (error, samples) = (refused.error(), refused.into_inner());
            Refused::new(error, FlatSamples { samples, ..flat })
        })
    }
}

/// Takes the vector behind a sole handle that starts it. Gaps and overlap are fine.
impl<T: Element> TryFrom<Tensor> for FlatSamples<Vec<T>> {
    type Error = Refused<Tensor>;

    fn try_from(tensor: Tensor) -> Result<Self, Self::Error> {
        match sample_layout(&tensor.layout()) {
            Ok(layout) => Ok(flat(tensor.into_vector(Start::First)?.0, layout)),
            Err(error) => Err(Refused::new(error, tensor)),
        }
    }
}

/// Fails as [`Tensor::view`] and [`to_flat_samples`] do.
impl<'a, T: Element> TryFrom<&'a Tensor> for FlatSamples<&'a [T]> {
    type Error = Error;

    fn try_from(tensor: &'a Tensor) -> Result<Self, Error> {
        to_flat_samples(&tensor.view()?).map_err(tensor.cannot("make samples of"))
    }
}

/// Fails as [`Tensor::view_mut`] and [`to_flat_samples_mut`] do.
impl<'a, T: Element> TryFrom<&'a mut Tensor> for FlatSamples<&'a mut [T]> {
    type Error = Error;

    fn try_from(tensor: &'a mut Tensor) -> Result<Self, Error> {
        Ok(to_flat_samples_mut(tensor.view_mut()?)?)
    }
}
