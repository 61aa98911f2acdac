//! The table of C functions behind Python's `__dlpack_c_exchange_api__`.
//!
//! Each function returns 0 on success, and none of them synchronises a stream.

use core::ffi::{c_char, c_int, c_void};

use super::{DLDeviceType, DLManagedTensorVersioned, DLPackVersion, DLTensor};

/// Allocates a tensor with the dtype, shape and device of `prototype`, or calls `set_error`.
pub type DLPackManagedTensorAllocator = unsafe extern "C" fn(
    prototype: *mut DLTensor,
    out: *mut *mut DLManagedTensorVersioned,
    error_ctx: *mut c_void,
    set_error: Option<
        unsafe extern "C" fn(error_ctx: *mut c_void, kind: *const c_char, message: *const c_char),
    >,
) -> c_int;

/// Exports a Python object, or sets a Python exception.
pub type DLPackManagedTensorFromPyObjectNoSync =
    unsafe extern "C" fn(py_object: *mut c_void, out: *mut *mut DLManagedTensorVersioned) -> c_int;

/// Turns a tensor into a Python object that owns it, or sets a Python exception.
pub type DLPackManagedTensorToPyObjectNoSync = unsafe extern "C" fn(
    tensor: *mut DLManagedTensorVersioned,
    out_py_object: *mut *mut c_void,
) -> c_int;

/// Describes a Python object until control returns to Python, or sets a Python exception.
pub type DLPackDLTensorFromPyObjectNoSync =
    unsafe extern "C" fn(py_object: *mut c_void, out: *mut DLTensor) -> c_int;

/// Gives the stream that the framework is using on a device, or sets a Python exception.
pub type DLPackCurrentWorkStream = unsafe extern "C" fn(
    device_type: DLDeviceType,
    device_id: i32,
    out_current_stream: *mut *mut c_void,
) -> c_int;

/// The part of the table that every version shares.
#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct DLPackExchangeAPIHeader {
    /// The version of the table that follows.
    pub version: DLPackVersion,
    /// A table of an older version, or NULL.
    pub prev_api: *mut Self,
}

/// A framework's exchange functions. Only `dltensor_from_py_object_no_sync` may rightly be NULL.
#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct DLPackExchangeAPI {
    /// To be checked before any other field is read.
    pub header: DLPackExchangeAPIHeader,
    /// Makes a new tensor.
    pub managed_tensor_allocator: Option<DLPackManagedTensorAllocator>,
    /// Exports an object.
    pub managed_tensor_from_py_object_no_sync: Option<DLPackManagedTensorFromPyObjectNoSync>,
    /// Imports a tensor.
    pub managed_tensor_to_py_object_no_sync: Option<DLPackManagedTensorToPyObjectNoSync>,
    /// Describes an object.
    pub dltensor_from_py_object_no_sync: Option<DLPackDLTensorFromPyObjectNoSync>,
    /// Gives the current stream.
    pub current_work_stream: Option<DLPackCurrentWorkStream>,
}
