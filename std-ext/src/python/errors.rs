//! Which Python exception each failure becomes.

#![forbid(unsafe_code)]

use std::{fmt::Display, io};

use dlport::ErrorKind;
use pyo3::exceptions::{PyBufferError, PyMemoryError, PyOSError, PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::Error;

/// The protocol's refusal. It is never `TypeError`, which makes a consumer retry without keywords.
#[cold]
pub(super) fn refusal(message: impl Display) -> PyErr {
    PyBufferError::new_err(message.to_string())
}

/// Keeps the exception, which the conversion back raises again.
impl From<PyErr> for Error {
    fn from(exception: PyErr) -> Self {
        Self::new(String::new(), exception)
    }
}

/// A wrong dtype is a `TypeError`, and memory that cannot be used as asked a `BufferError`.
/// Allocation and I/O give `MemoryError` and `OSError`, and anything else `ValueError`.
impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        use ErrorKind::*;
        if let Some(exception) = error.downcast_ref::<Self>() {
            return Python::attach(|py| exception.clone_ref(py));
        }
        let message = error.to_string();
        match error.kind() {
            Some(DTypeMismatch { .. } | UnsupportedDType { .. }) => PyTypeError::new_err(message),
            Some(
                ReadOnly
                | NotExclusive
                | LegacyReadOnly
                | Overlap { .. }
                | Misaligned { .. }
                | NotContiguous { .. }
                | NotHostReadable { .. }
                | PaddedNeedsFlags { .. },
            ) => refusal(message),
            Some(OutOfMemory { .. }) => PyMemoryError::new_err(message),
            None if error.downcast_ref::<io::Error>().is_some() => PyOSError::new_err(message),
            _ => PyValueError::new_err(message),
        }
    }
}
