//! What shared and mutable views have in common: their description, and the view operations.

use core::{ffi::c_void, ops::RangeBounds};

use super::{Expect, Raw, View, ViewMut};
use crate::layout::Layout;
use crate::{DType, Device, Element, Error};

macro_rules! operation {
    ($summary:literal, [$($by_ref:tt)?] $name:ident($($argument:ident: $type:ty),*)) => {
        #[doc = concat!($summary, "\n\n# Errors\nAs for [`Layout::", stringify!($name), "`].")]
        pub fn $name($($by_ref)? self, $($argument: $type),*) -> Result<Self, Error> {
            let layout = self.layout().$name($($argument),*)?;
            // SAFETY: each of these operations picks or reorders elements, and repeats none. A
            // mutable view is consumed.
            unsafe { self.narrowed(layout) }
        }
    };
}

macro_rules! common_methods {
    ($view:ident, $($by_ref:tt)?) => {
        impl<'a, T, const N: usize> $view<'a, T, N> {
            /// The dtype, shape and strides.
            #[inline]
            pub const fn layout(&self) -> &Layout<N> {
                &self.place().layout
            }

            /// The type of an element.
            pub const fn dtype(&self) -> DType {
                self.layout().dtype()
            }

            /// The extent of each axis.
            pub fn shape(&self) -> &[usize] {
                self.layout().shape()
            }

            /// The distance between neighbours on each axis, in elements.
            pub fn strides(&self) -> &[i64] {
                self.layout().strides()
            }

            /// Where the memory is.
            pub const fn device(&self) -> Device {
                self.place().device
            }

            /// The pointer or device handle that the layout's offsets count from.
            pub const fn base_ptr(&self) -> *const c_void {
                self.place().data.cast()
            }

            /// Checks everything that a kernel expects of an argument.
            ///
            /// # Errors
            /// Names the first thing that differs.
            pub fn check(&self, expect: &Expect<'_>) -> Result<(), Error> {
                expect.check(self.place())
            }

            /// The same view under another rank cap.
            ///
            /// # Errors
            /// If the rank passes the new cap.
            pub fn with_rank_cap<const M: usize>($($by_ref)? self) -> Result<$view<'a, T, M>, Error> {
                // SAFETY: the layout is the same, and a mutable view is consumed.
                unsafe { self.narrowed(self.layout().with_rank_cap()?) }
            }

            operation!("Keeps every `step`th index of `range` on an axis.", [$($by_ref)?]
                slice(axis: usize, range: impl RangeBounds<usize>, step: usize));
            operation!("Fixes an axis at `index`, and removes it.", [$($by_ref)?]
                select(axis: usize, index: usize));
            operation!("Reverses an axis.", [$($by_ref)?] flip(axis: usize));
            operation!("Makes axis `order[i]` the new axis `i`.", [$($by_ref)?]
                permute(order: &[usize]));
            operation!("Removes an axis of extent 1.", [$($by_ref)?] squeeze(axis: usize));
            operation!("Inserts an axis of extent 1.", [$($by_ref)?] unsqueeze(axis: usize));
            operation!("Gives the elements another shape, without copying.", [$($by_ref)?]
                reshape(shape: &[usize]));
        }

        impl<T: Element, const N: usize> $view<'_, T, N> {
            /// The address of element 0. That of an empty view may be NULL or misaligned.
            pub fn as_ptr(&self) -> *const T {
                self.place().first().cast()
            }
        }

        impl<const N: usize> $view<'_, Raw, N> {
            /// The address of element 0, on a device that has addresses.
            pub fn as_ptr(&self) -> *const c_void {
                self.place().first().cast()
            }
        }
    };
}

common_methods!(View, &);
common_methods!(ViewMut,);

impl<T, const N: usize> ViewMut<'_, T, N> {
    /// As [`base_ptr`](Self::base_ptr), for writing.
    pub const fn base_mut_ptr(&mut self) -> *mut c_void {
        self.base_ptr().cast_mut()
    }
}

impl<T: Element, const N: usize> ViewMut<'_, T, N> {
    /// As [`as_ptr`](Self::as_ptr), for writing.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.as_ptr().cast_mut()
    }
}

impl<const N: usize> ViewMut<'_, Raw, N> {
    /// As [`as_ptr`](Self::as_ptr), for writing.
    pub fn as_mut_ptr(&mut self) -> *mut c_void {
        self.as_ptr().cast_mut()
    }
}
