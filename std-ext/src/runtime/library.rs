//! Loads a runtime's shared library, and finds its functions.

use std::{ffi::OsStr, mem::ManuallyDrop};

use crate::Error;

/// A library that is never unloaded: its threads, deleters and exit handlers may outlive any handle.
#[derive(Debug)]
pub(crate) struct Library {
    handle: ManuallyDrop<libloading::Library>,
    name: String,
}

impl Library {
    /// # Safety
    /// Loading runs the library's initialisers, so it must be a library that the caller trusts.
    pub(crate) unsafe fn open(path: &OsStr) -> Result<Self, Error> {
        let name = path.display().to_string();
        // SAFETY: the caller's promise.
        match unsafe { libloading::Library::new(path) } {
            Ok(handle) => Ok(Self {
                handle: ManuallyDrop::new(handle),
                name,
            }),
            Err(cause) => Err(Error::new(format!("cannot load {name}"), reason(&cause))),
        }
    }

    /// # Safety
    /// `F` must be the function pointer type of `symbol`.
    pub(crate) unsafe fn function<F: Copy>(&self, symbol: &str) -> Result<F, Error> {
        // SAFETY: the caller vouches for the type, and the code stays mapped for good.
        match unsafe { self.handle.get::<F>(symbol) } {
            Ok(function) => Ok(*function),
            Err(cause) => Err(Error::new(
                format!("cannot find {symbol} in {}", self.name),
                reason(&cause),
            )),
        }
    }
}

/// The loader's own words, which `libloading` keeps one level down.
fn reason(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}
