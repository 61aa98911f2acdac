//! The `__dlpack_c_exchange_api__` table of [`Producer`].
//!
//! Each `unsafe extern` function here may be called only as `dlpack.h` specifies its slot.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;

use dlport::abi::{
    DLDeviceType, DLManagedTensorVersioned, DLPackExchangeAPI, DLPackExchangeAPIHeader,
    DLPackVersion, DLTensor,
};
use dlport::{DType, Device, ErrorKind, Versioned};
use pyo3::{exceptions::PyRuntimeError, ffi, prelude::*};

use super::request::Request;
use super::{Array, Producer, Stream, array::Source, errors::refusal, table::NAME};
use crate::{Error, MAX_RANK, Tensor, unwind::contain};

struct Table(DLPackExchangeAPI);

// SAFETY: nothing writes the table, and its one data pointer is NULL.
unsafe impl Sync for Table {}

static TABLE: Table = Table(DLPackExchangeAPI {
    header: DLPackExchangeAPIHeader {
        version: DLPackVersion::CURRENT,
        prev_api: ptr::null_mut(),
    },
    managed_tensor_allocator: Some(allocate),
    managed_tensor_from_py_object_no_sync: Some(from_object),
    managed_tensor_to_py_object_no_sync: Some(to_object),
    // Optional, and a bare `DLTensor` can neither own a copy nor say that it is read-only.
    dltensor_from_py_object_no_sync: None,
    current_work_stream: Some(current_stream),
});

pub(super) fn capsule(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    let table = (&raw const TABLE.0).cast_mut().cast();
    // SAFETY: the table and the name are static, and the call gives a new reference or raises.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyCapsule_New(table, NAME.as_ptr(), None)) }
}

/// Gives C a status, with an exception set for an error or for a panic in a hook.
fn status(work: impl FnOnce(Python<'_>) -> PyResult<()>) -> c_int {
    Python::attach(|py| {
        contain(|| work(py))
            .unwrap_or_else(|_| Err(PyRuntimeError::new_err("a DLPack export panicked")))
            .map_or_else(
                |error| {
                    error.restore(py);
                    -1
                },
                |()| 0,
            )
    })
}

/// Exports as `__dlpack__` does by default, which readies the stream that `current_stream` names.
unsafe extern "C" fn from_object(
    object: *mut c_void,
    out: *mut *mut DLManagedTensorVersioned,
) -> c_int {
    status(|py| {
        // SAFETY: the caller lends a live object.
        let object = unsafe { Borrowed::from_ptr(py, object.cast()) };
        let producer = object.cast::<Producer>()?;
        let request = Request {
            device: producer.get().device(),
            stream: Stream::Default,
            copy: None,
        };
        let tensor: Versioned = producer.get().export(py, request)?.managed;
        // SAFETY: the caller gives room for the result.
        unsafe { out.write(tensor.into_raw()) };
        Ok(())
    })
}

unsafe extern "C" fn to_object(
    tensor: *mut DLManagedTensorVersioned,
    out: *mut *mut c_void,
) -> c_int {
    status(|py| {
        // SAFETY: the caller hands over a live tensor, which stays within an `Array`.
        let tensor = unsafe { Versioned::from_raw(tensor) }.map_err(refusal)?;
        let object = Array::adopt(tensor, Source::Unknown)?.into_pyobject(py)?;
        // SAFETY: the caller gives room for the result.
        unsafe { out.write(object.into_ptr().cast()) };
        Ok(())
    })
}

unsafe extern "C" fn current_stream(_: DLDeviceType, _: i32, out: *mut *mut c_void) -> c_int {
    // SAFETY: the caller gives room for the result, which is the default stream.
    unsafe { out.write(ptr::null_mut()) };
    0
}

/// Never touches Python, since a kernel may call it without the GIL.
unsafe extern "C" fn allocate(
    prototype: *mut DLTensor,
    out: *mut *mut DLManagedTensorVersioned,
    error_context: *mut c_void,
    set_error: Option<unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char)>,
) -> c_int {
    let zeros = || -> Result<Versioned, Error> {
        // SAFETY: the caller lends a prototype.
        let (dtype, shape) = unsafe { read_prototype(prototype) }?;
        Ok(Tensor::zeros(dtype, &shape)?.into_versioned()?)
    };
    // SAFETY: the caller gives room for the result, and a callback for its context and two strings.
    unsafe {
        match zeros() {
            Ok(tensor) => {
                out.write(tensor.into_raw());
                0
            }
            Err(error) => {
                let class = match error.kind() {
                    Some(ErrorKind::OutOfMemory { .. }) => c"MemoryError",
                    _ => c"ValueError",
                };
                let message = CString::new(error.to_string()).unwrap_or_default();
                out.write(ptr::null_mut());
                if let Some(set_error) = set_error {
                    set_error(error_context, class.as_ptr(), message.as_ptr());
                }
                -1
            }
        }
    }
}

/// # Safety
/// Unless it is NULL, the prototype must be live, with a NULL shape or as many extents as it says.
unsafe fn read_prototype(prototype: *const DLTensor) -> Result<(DType, Vec<usize>), dlport::Error> {
    // SAFETY: the caller's promise.
    let prototype = unsafe { prototype.as_ref() }.ok_or(ErrorKind::NullTensor)?;
    let (expected, found) = (Device::CPU, Device::try_from(prototype.device)?);
    let extents = match (usize::try_from(prototype.ndim), MAX_RANK) {
        _ if found != expected => Err(ErrorKind::DeviceMismatch { expected, found }),
        (Err(_), _) => Err(ErrorKind::NegativeRank {
            rank: prototype.ndim,
        }),
        (Ok(rank), cap) if rank > cap => Err(ErrorKind::RankAboveCap { rank, cap }),
        (Ok(rank @ 1..), _) if prototype.shape.is_null() => Err(ErrorKind::NullShape { rank }),
        (Ok(rank), _) => (0..rank)
            .map(|axis| {
                // SAFETY: the shape is not NULL, so it has `rank` extents.
                let extent = unsafe { prototype.shape.add(axis).read_unaligned() };
                usize::try_from(extent).map_err(|_| ErrorKind::NegativeExtent { axis, extent })
            })
            .collect(),
    }?;
    Ok((prototype.dtype.try_into()?, extents))
}
