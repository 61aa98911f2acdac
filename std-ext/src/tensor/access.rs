//! Reading a tensor, and the conditions for writing it.

use std::sync::Arc;

use dlport::{Element, ErrorKind, Raw, capped};

use super::{Rights, Tensor, any_view::widen, with_view};
use crate::{Error, TensorView, TensorViewMut};

impl Tensor {
    /// Views the tensor, whatever its dtype, alignment and device.
    pub fn raw_view(&self) -> TensorView<'_, Raw> {
        with_view!(self, |view| widen(view))
    }

    /// Views the elements as `T`s. For the core's [`View`](crate::View), see
    /// [the rank cap](Self#views-and-the-rank-cap).
    ///
    /// # Errors
    /// If the memory is not host-readable, the dtype is not `T`'s, the elements are misaligned, or
    /// a `bool` is neither 0 nor 1.
    pub fn view<T: Element>(&self) -> Result<TensorView<'_, T>, Error> {
        self.raw_view().typed().map_err(self.cannot("view"))
    }

    /// The elements as a slice, in row-major order.
    ///
    /// # Errors
    /// As for [`view`](Self::view), or if the tensor is not contiguous.
    #[inline]
    pub fn as_slice<T: Element>(&self) -> Result<&[T], Error> {
        with_view!(self, |view| view
            .clone()
            .typed()
            .and_then(|view| view.as_slice()))
        .map_err(self.cannot("take a slice of"))
    }

    /// Views the tensor mutably, whatever its dtype, alignment and device.
    ///
    /// # Errors
    /// If the tensor is read-only, another handle or export is live, its producer still has the
    /// memory, or its elements may overlap, or are packed and not contiguous.
    pub fn raw_view_mut(&mut self) -> Result<TensorViewMut<'_, Raw>, Error> {
        self.write_as(Ok)
    }

    fn write_as<'a, R>(
        &'a mut self,
        convert: fn(TensorViewMut<'a, Raw>) -> Result<R, dlport::Error>,
    ) -> Result<R, Error> {
        let view = self.check_exclusive().and_then(|()| {
            // SAFETY: the memory is exclusive and accepts any bytes, and this is its only handle,
            // which stays borrowed.
            unsafe {
                capped::ViewMut::from_raw_parts(
                    self.base_ptr().cast_mut(),
                    self.device(),
                    self.layout(),
                )
            }
        });
        view.and_then(convert).map_err(self.cannot("write"))
    }

    /// Views the elements as mutable `T`s.
    ///
    /// # Errors
    /// As for [`raw_view_mut`](Self::raw_view_mut) and [`view`](Self::view).
    pub fn view_mut<T: Element>(&mut self) -> Result<TensorViewMut<'_, T>, Error> {
        self.write_as(TensorViewMut::typed)
    }

    /// The elements as a mutable slice, in row-major order.
    ///
    /// # Errors
    /// As for [`view_mut`](Self::view_mut), or if the tensor is not contiguous.
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T], Error> {
        self.write_as(|view| view.typed()?.into_slice())
    }

    /// Like [`view_mut`](Self::view_mut), but first becomes a copy of itself if that is needed.
    ///
    /// # Errors
    /// If the dtype is not `T`'s, a `bool` is invalid, or the copy fails as in
    /// [`copy_of`](Self::copy_of). The tensor is then unchanged.
    pub fn make_mut<T: Element>(&mut self) -> Result<TensorViewMut<'_, T>, Error> {
        let view = self.raw_view();
        view.check(&dlport::Expect::new().dtype(T::DTYPE))
            .map_err(self.cannot("write"))?;
        if self.view_mut::<T>().is_err() {
            let mut copy = Self::copy_of(&self.raw_view())?;
            copy.view_mut::<T>()?;
            *self = copy;
        }
        self.view_mut()
    }

    /// Vouches that an import's producer no longer uses the memory, which allows mutable views
    /// through a sole handle unless the tensor is read-only.
    ///
    /// # Safety
    /// From now on, the elements may be used only through this tensor's handles and exports. Unless
    /// it is marked read-only, they must be writable: the legacy ABI cannot mark one that is not.
    pub unsafe fn assume_exclusive(&mut self) {
        if self.rights == Rights::Shared {
            self.rights = Rights::Exclusive;
        }
    }

    pub(crate) fn check_exclusive(&mut self) -> Result<(), dlport::Error> {
        match self.rights {
            Rights::ReadOnly => Err(ErrorKind::ReadOnly.into()),
            // `get_mut` also orders this after the last use of each dropped handle.
            Rights::Exclusive if Arc::get_mut(&mut self.storage).is_some() => Ok(()),
            _ => Err(ErrorKind::NotExclusive.into()),
        }
    }

    /// Checks that each element can be written without touching another.
    pub(super) fn check_layout_writable(&self) -> Result<(), dlport::Error> {
        with_view!(self, |view| view.layout().check_writable())
    }

    /// Whether a mutable view would be granted.
    pub(crate) fn is_writable(&mut self) -> bool {
        self.check_exclusive().is_ok() && self.check_layout_writable().is_ok()
    }
}
