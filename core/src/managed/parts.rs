//! An import taken apart, to back another tensor type.

use core::ffi::c_void;

use super::Owner;
use crate::layout::Layout;
use crate::{Device, Flags};

/// A validated import, taken apart.
///
/// Only the description has been checked: the device, the dtype, the alignment and the `bool`s may be
/// any. A view from [`from_raw_parts`](crate::capped::View::from_raw_parts) checks those when it is
/// [typed](crate::capped::View::typed).
#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Parts<const N: usize> {
    /// The dtype, shape and strides.
    pub layout: Layout<N>,
    /// The pointer or device handle that the layout's offsets count from.
    pub base_ptr: *mut c_void,
    /// Where the memory is.
    pub device: Device,
    /// The producer's flags.
    pub flags: Flags,
    /// Whether nobody else uses the memory. Writing takes this, and flags without `READ_ONLY`.
    pub exclusive: bool,
    /// Keeps the memory alive.
    pub owner: Owner,
}

// SAFETY: only the pointer is not `Send`, and nothing here reads or writes through it.
unsafe impl<const N: usize> Send for Parts<N> {}
// SAFETY: as for `Send`.
unsafe impl<const N: usize> Sync for Parts<N> {}
