//! Converts to and from `image`'s buffers and flat samples, as `[height, width, channels]`.
//!
//! A tensor of rank 2 is an image of one channel. A tensor carries no colour space, so an image made
//! from one is sRGB. Planar data is `FlatSamples`, after [`permute`](Tensor::permute)`(&[1, 2, 0])`.
//!
//! ```
//! use dlport_std::Tensor;
//! use image::{Rgb, RgbImage};
//!
//! let tensor = Tensor::from(RgbImage::from_pixel(4, 2, Rgb([1, 2, 3])));
//! assert_eq!(tensor.shape(), [2, 4, 3]);
//! assert_eq!(RgbImage::try_from(tensor)?[(3, 1)], Rgb([1, 2, 3]));
//! # Ok::<(), dlport_std::Error>(())
//! ```

// So no `Pixel` of a user's, whatever it answers, can do harm here.
#![forbid(unsafe_code)]

mod buffers;
mod samples;

pub use buffers::copy_to_image;
use dlport::{Error, ErrorKind};
pub use samples::{from_flat_samples, from_flat_samples_mut, to_flat_samples, to_flat_samples_mut};

#[cfg(doc)]
use crate::Tensor;

/// An image's extents, in the types that `image` gives them.
#[derive(Clone, Copy)]
struct Extents {
    height: u32,
    width: u32,
    channels: u8,
}

impl Extents {
    fn of(shape: &[usize]) -> Result<Self, Error> {
        let (height, width, channels) = match *shape {
            [height, width] => (height, width, 1),
            [height, width, channels] => (height, width, channels),
            _ => {
                let found = shape.len();
                return Err(ErrorKind::RankMismatch { expected: 3, found }.into());
            }
        };
        let extents = Self {
            height: narrow(0, height)?,
            width: narrow(1, width)?,
            channels: narrow(2, channels)?,
        };
        super::axes::check_nonzero_product(shape)?;
        Ok(extents)
    }
}

fn narrow<E: TryFrom<usize>>(axis: usize, extent: usize) -> Result<E, Error> {
    E::try_from(extent).map_err(|_| {
        let extent = extent as u64;
        ErrorKind::ExtentTooLarge { axis, extent }.into()
    })
}
