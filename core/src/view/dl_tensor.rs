//! Reads a `DLTensor` into a checked place.

use core::ptr;

use super::place::check_addresses;
use super::{Place, Raw, View, ViewMut};
use crate::abi::{DLDevice, DLDeviceType, DLTensor, SHORT_ENUMS};
use crate::layout::{Draft, Layout, unlikely};
use crate::{DType, Device, Error, ErrorKind};

/// Copies a description into `draft`, reading each field once, and validates the copy.
///
/// # Safety
/// `tensor` must point to a live struct. Its `shape` and `strides`, where they are aligned and not
/// NULL, must point to `ndim` numbers unless `ndim` is refused.
unsafe fn read(
    tensor: *const DLTensor,
    padded: bool,
    mut draft: Draft<'_>,
) -> Result<(*mut u8, Device), Error> {
    // SAFETY: the struct is live. Fields are read one by one, because on a target with short enums
    // the three bytes after a one-byte device type may be uninitialised.
    let (data, device, rank, dtype, shape, strides, byte_offset) = unsafe {
        let device_type = &raw const (*tensor).device.device_type;
        let device_type = if SHORT_ENUMS {
            DLDeviceType(device_type.cast::<u8>().read().into())
        } else {
            device_type.read()
        };
        let device = DLDevice {
            device_type,
            device_id: (*tensor).device.device_id,
        };
        let DLTensor {
            data,
            ndim,
            dtype,
            shape,
            strides,
            byte_offset,
            ..
        } = *tensor;
        (
            data.cast::<u8>(),
            device,
            ndim,
            dtype,
            shape,
            strides,
            byte_offset,
        )
    };
    let device = Device::try_from(device)?;
    let dtype = DType::try_from(dtype)?;
    let dtype = if padded { dtype.padded() } else { dtype };
    let rank = usize::try_from(rank).map_err(|_| ErrorKind::NegativeRank { rank })?;
    draft.check_room(rank)?;
    if rank > 0 {
        if shape.is_null() {
            return Err(ErrorKind::NullShape { rank }.into());
        }
        if !(shape.is_aligned() && strides.is_aligned()) {
            let address = if shape.is_aligned() { strides } else { shape }.addr();
            return Err(ErrorKind::MisalignedAxes { address }.into());
        }
    }
    let (our_shape, our_strides) = draft.lists();
    let (our_extents, our_steps) = (our_shape.as_mut_ptr(), our_strides.as_mut_ptr());
    // Without strides, the extents stand in until dense ones are worked out from the copy.
    let steps = if strides.is_null() { shape } else { strides };
    // The usual tensor is row-major, and counting it on the way spares a second pass.
    let (mut len, mut dense) = (1isize, true);
    // SAFETY: each of the producer's pointers is aligned, and has `rank` numbers if it is not NULL.
    // Our lists have room for as many, and grow only once those are all written.
    unsafe {
        for axis in (0..rank).rev() {
            let (extent, stride) = (shape.add(axis).read(), steps.add(axis).read());
            our_extents.add(axis).write(extent as usize);
            our_steps.add(axis).write(stride);
            if stride == len as i64
                && let Ok(extent @ 1..) = isize::try_from(extent)
                && let Some(product) = len.checked_mul(extent)
            {
                len = product;
            } else {
                unlikely();
                dense = false;
                check_extent(axis, extent)?;
            }
        }
        our_shape.set_len(rank);
        our_strides.set_len(rank);
    }
    if strides.is_null() {
        unlikely();
        draft.make_row_major();
        dense = false;
    }
    let byte_offset =
        isize::try_from(byte_offset).map_err(|_| ErrorKind::OffsetOverflow { byte_offset })?;
    let (elements, span) = draft.validate_counted(dense.then_some(len), dtype, byte_offset)?;
    check_addresses(data, elements, span)?;
    Ok((data, device))
}

#[inline]
fn check_extent(axis: usize, extent: i64) -> Result<(), Error> {
    match u64::try_from(extent) {
        Ok(extent) if usize::try_from(extent).is_ok() => Ok(()),
        Ok(extent) => Err(ErrorKind::ExtentTooLarge { axis, extent }.into()),
        Err(_) => Err(ErrorKind::NegativeExtent { axis, extent }.into()),
    }
}

impl<const N: usize> Place<N> {
    /// A valid, if meaningless, place for [`read`](Self::read) to overwrite.
    #[inline]
    pub(crate) const fn blank() -> Self {
        Self {
            data: ptr::dangling_mut(),
            device: Device::CPU,
            layout: Layout::blank(),
        }
    }

    /// Overwrites a blank place, which spares the stack a second one.
    ///
    /// # Safety
    /// As for [`read`]. After an error the place must only be dropped.
    #[inline]
    pub(crate) unsafe fn read(
        &mut self,
        tensor: *const DLTensor,
        padded: bool,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        (self.data, self.device) = unsafe { read(tensor, padded, self.layout.draft()) }?;
        Ok(())
    }

    /// # Safety
    /// Unless it is NULL, as for [`read`].
    #[inline]
    unsafe fn from_dl_tensor(tensor: *const DLTensor) -> Result<Self, Error> {
        if tensor.is_null() {
            return Err(ErrorKind::NullTensor.into());
        }
        let mut place = Self::blank();
        // SAFETY: the caller's promise; an error drops the place.
        unsafe { place.read(tensor, false) }?;
        Ok(place)
    }
}

impl<const N: usize> View<'_, Raw, N> {
    /// Checks a `DLTensor` that a caller lends. Its shape and strides are copied.
    ///
    /// ```
    /// use dlport::{Error, RawView, View, abi::DLTensor};
    ///
    /// unsafe fn sum(argument: *const DLTensor) -> Result<i32, Error> {
    ///     // SAFETY: the caller lends the tensor for this call.
    ///     Ok(unsafe { RawView::from_dl_tensor(argument) }?.typed::<i32>()?.iter().sum())
    /// }
    ///
    /// let view = View::from_slice(&[1, 2, 3], &[3])?;
    /// assert_eq!(view.with_dl_tensor(|tensor| unsafe { sum(tensor) })??, 6);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the pointer is NULL or the description is not valid.
    ///
    /// # Safety
    /// The struct must be live and aligned. If `ndim` is within the rank cap, `shape` and `strides`
    /// must be NULL or that long. If the description is valid, it must meet the terms of
    /// [`from_raw_parts`](Self::from_raw_parts).
    #[inline]
    pub unsafe fn from_dl_tensor(tensor: *const DLTensor) -> Result<Self, Error> {
        // SAFETY: the caller vouches for the struct, and then for the elements.
        unsafe { Ok(Self::from_place(Place::from_dl_tensor(tensor)?)) }
    }
}

impl<const N: usize> ViewMut<'_, Raw, N> {
    /// Checks a `DLTensor` that a caller lends for writing.
    ///
    /// # Errors
    /// As for [`View::from_dl_tensor`], or if elements may overlap, or are packed and not
    /// contiguous.
    ///
    /// # Safety
    /// The struct must be live and aligned. If `ndim` is within the rank cap, `shape` and `strides`
    /// must be NULL or that long. If the description is valid, it must meet the terms of
    /// [`from_raw_parts`](Self::from_raw_parts).
    #[inline]
    pub unsafe fn from_dl_tensor(tensor: *const DLTensor) -> Result<Self, Error> {
        // SAFETY: the caller vouches for the struct, and then for the elements.
        unsafe { Self::from_place(Place::from_dl_tensor(tensor)?) }
    }
}
