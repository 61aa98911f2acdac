//! The conditions under which a deleter may meet the interpreter.

use std::{mem::ManuallyDrop, ptr};

use dlport::Owner;
use pyo3::{ffi, prelude::*};

use crate::Tensor;

/// Runs a deleter, which may call into Python, with the pending exception set aside.
///
/// # Safety
/// The thread must be attached.
#[inline]
#[allow(deprecated, reason = "the replacements need Python 3.12")]
pub(super) unsafe fn keeping_exception(delete: impl FnOnce()) {
    // SAFETY: the thread is attached, and the references that are fetched are given back.
    unsafe {
        if ffi::PyErr_Occurred().is_null() {
            return delete();
        }
        let [mut class, mut value, mut traceback] = [ptr::null_mut(); 3];
        ffi::PyErr_Fetch(&mut class, &mut value, &mut traceback);
        delete();
        ffi::PyErr_Restore(class, value, traceback);
    }
}

/// Runs a deleter on an attached thread, with the pending exception set aside.
///
/// `Python::attach` and `Py` trust pyo3's own count, which is wrong when a framework that was
/// called from Rust has released the GIL and then deletes a tensor of ours.
///
/// # Safety
/// The interpreter must be running.
#[inline]
unsafe fn attached(delete: impl FnOnce()) {
    // SAFETY: any thread may attach to a running interpreter.
    unsafe {
        let state = ffi::PyGILState_Ensure();
        keeping_exception(delete);
        ffi::PyGILState_Release(state);
    }
}

/// Owns a tensor from Rust, whose storage may hold a `Py` or call `Python::attach`.
///
/// Only on a thread that Python knows can pyo3's count be wrong, so no other waits for the GIL.
pub(super) struct RustOwner(Option<Box<Tensor>>);

impl RustOwner {
    pub(super) fn new(tensor: Tensor) -> Self {
        Self(Some(Box::new(tensor)))
    }
}

impl Drop for RustOwner {
    fn drop(&mut self) {
        // SAFETY: any thread may ask these two, and the first says that the interpreter is running.
        unsafe {
            if ffi::Py_IsInitialized() != 0 && !ffi::PyGILState_GetThisThreadState().is_null() {
                attached(|| drop(self.0.take()));
            }
        }
    }
}

/// Owns a tensor from Python, whose deleter may well touch the interpreter without looking.
///
/// The deleter runs on an attached thread, or never if the interpreter has gone.
pub(super) struct PythonOwner {
    managed: ManuallyDrop<Option<Owner>>,
    source: ManuallyDrop<Option<Py<PyAny>>>,
}

impl PythonOwner {
    #[inline]
    pub(super) fn new(managed: Option<Owner>, source: Option<&Bound<'_, PyAny>>) -> Self {
        Self {
            managed: ManuallyDrop::new(managed),
            source: ManuallyDrop::new(source.map(|source| source.clone().unbind())),
        }
    }

    pub(super) fn source(&self) -> Option<&Py<PyAny>> {
        self.source.as_ref()
    }
}

impl Drop for PythonOwner {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the interpreter is running, and neither field is used again.
        unsafe {
            if ffi::Py_IsInitialized() != 0 {
                attached(|| {
                    ManuallyDrop::drop(&mut self.managed);
                    if let Some(source) = self.source.take() {
                        ffi::Py_DECREF(source.into_ptr());
                    }
                });
            }
        }
    }
}
