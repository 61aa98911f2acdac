//! The standard containers, which need only a shape to be exported.

#[cfg(feature = "alloc")]
use alloc::{boxed::Box, vec::Vec};

use super::{IgnoreReadOnly, Offer};
use crate::{Element, Error};

/// A container of [`Element`]s that can be exported row-major, given a shape.
///
/// `Vec`, `Box` and `&'static mut` go out writable. `&'static` and `Arc` go out read-only. For any
/// other type or layout, implement [`Export`](crate::Export).
pub trait Buffer: Shaped + Send + 'static {}

impl<B: Shaped + Send + 'static> Buffer for B {}

/// Seals [`Buffer`], and is no part of the API.
#[allow(unreachable_pub, clippy::missing_errors_doc)]
#[doc(hidden)]
pub trait Shaped {
    fn offer_as<const N: usize>(&mut self, shape: &[usize]) -> Result<Offer<'_, N>, Error>;
}

macro_rules! buffer {
    ([$($generics:tt)*] $buffer:ty => $offer:ident $($mut:ident)?) => {
        impl<T: Element, $($generics)*> Shaped for $buffer {
            #[inline]
            fn offer_as<const N: usize>(&mut self, shape: &[usize]) -> Result<Offer<'_, N>, Error> {
                Offer::$offer::<T>(&$($mut)? **self, shape)
            }
        }
    };
}

buffer!([] &'static [T] => of_slice);
buffer!([const LEN: usize] &'static [T; LEN] => of_slice);
buffer!([] &'static mut [T] => of_mut_slice mut);
buffer!([const LEN: usize] &'static mut [T; LEN] => of_mut_slice mut);
#[cfg(feature = "alloc")]
buffer!([] Vec<T> => of_mut_slice mut);
#[cfg(feature = "alloc")]
buffer!([] Box<[T]> => of_mut_slice mut);
#[cfg(feature = "alloc")]
buffer!([const LEN: usize] Box<[T; LEN]> => of_mut_slice mut);
#[cfg(all(feature = "alloc", target_has_atomic = "ptr"))]
buffer!([] alloc::sync::Arc<[T]> => of_slice);

impl<B: Shaped> Shaped for IgnoreReadOnly<B> {
    fn offer_as<const N: usize>(&mut self, shape: &[usize]) -> Result<Offer<'_, N>, Error> {
        self.0.offer_as(shape).map(Offer::ignoring_read_only)
    }
}
