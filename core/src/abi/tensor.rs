//! The structs that describe and own a tensor.

use core::ffi::c_void;

use super::{DLDataTypeCode, DLDeviceType};

/// The version of a struct's producer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct DLPackVersion {
    /// Changes when a struct's layout does.
    pub major: u32,
    /// Changes when codes are added.
    pub minor: u32,
}

impl DLPackVersion {
    /// The version that this crate writes.
    pub const CURRENT: Self = Self {
        major: super::DLPACK_MAJOR_VERSION,
        minor: super::DLPACK_MINOR_VERSION,
    };
}

/// Where a tensor's memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct DLDevice {
    /// The kind of device.
    pub device_type: DLDeviceType,
    /// Which one of that kind.
    pub device_id: i32,
}

/// The type of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct DLDataType {
    /// The kind of number.
    pub code: DLDataTypeCode,
    /// The width of one lane.
    pub bits: u8,
    /// How many numbers make an element.
    pub lanes: u16,
}

/// Describes a tensor without owning it.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct DLTensor {
    /// An address, or on some devices an opaque handle.
    pub data: *mut c_void,
    /// Where `data` is.
    pub device: DLDevice,
    /// The number of axes.
    pub ndim: i32,
    /// The type of an element.
    pub dtype: DLDataType,
    /// `ndim` extents.
    pub shape: *mut i64,
    /// `ndim` strides, in elements. Before version 1.2, NULL meant dense row-major.
    pub strides: *mut i64,
    /// The distance from `data` to element 0.
    pub byte_offset: u64,
}

/// A tensor and its deleter, in the legacy ABI.
#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct DLManagedTensor {
    /// The description.
    pub dl_tensor: DLTensor,
    /// For the producer's use.
    pub manager_ctx: *mut c_void,
    /// Releases the tensor and this struct.
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// A tensor with its deleter, version and flags.
#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct DLManagedTensorVersioned {
    /// On another major version, only `deleter` may be used.
    pub version: DLPackVersion,
    /// For the producer's use.
    pub manager_ctx: *mut c_void,
    /// Releases the tensor and this struct.
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    /// `DLPACK_FLAG_BITMASK_*` bits.
    pub flags: u64,
    /// The description.
    pub dl_tensor: DLTensor,
}
