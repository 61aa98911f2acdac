//! oneDNN's status codes as errors.

use std::{ffi::CStr, fmt};

use super::{Library, ffi};
use crate::Error;

/// A failure that oneDNN reported. [`Error::downcast_ref`] finds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    code: u32,
    name: String,
}

impl Status {
    /// The `dnnl_status_t`.
    pub fn code(&self) -> u32 {
        self.code
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "oneDNN reports {}", self.name)
    }
}

impl std::error::Error for Status {}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        Self::new(String::new(), status)
    }
}

impl Library {
    /// Turns the `dnnl_status_t` of a raw call into a result.
    ///
    /// # Errors
    /// Unless it is `dnnl_success`.
    pub fn check(&self, code: u32) -> Result<(), Status> {
        if code == ffi::dnnl_success {
            return Ok(());
        }
        // A debug build of oneDNN asserts on a code that it does not know.
        let name = if code <= ffi::dnnl_not_required {
            // SAFETY: the name of a known code is a static C string.
            unsafe { CStr::from_ptr((self.functions().dnnl_status2str)(code)) }.to_string_lossy()
        } else {
            format!("status {code}").into()
        };
        Err(Status {
            code,
            name: name.into_owned(),
        })
    }
}
