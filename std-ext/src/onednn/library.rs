//! The loaded library.

use std::{ffi::OsStr, fmt, sync::Arc};

use super::ffi::{self, Functions};
use crate::{Error, runtime};

/// oneDNN 3, loaded for the rest of the process. Clones share it.
#[derive(Clone)]
pub struct Library(Arc<Loaded>);

struct Loaded {
    library: runtime::Library,
    functions: Functions,
}

impl Library {
    /// Loads the library at a path, or by a name that the system's loader finds.
    ///
    /// # Errors
    /// If it cannot be loaded, lacks a function, or is not of major version 3.
    ///
    /// # Safety
    /// Loading runs the library's code. If it has oneDNN's symbols, it must be oneDNN.
    pub unsafe fn load(path: impl AsRef<OsStr>) -> Result<Self, Error> {
        let path = path.as_ref();
        // SAFETY: the caller's promise.
        let library = unsafe { runtime::Library::open(path) }?;
        // SAFETY: every release gives a static struct here, which starts with these three numbers.
        let (major, minor, patch) = unsafe {
            let get: unsafe extern "C" fn() -> *const ffi::dnnl_version_t =
                library.function("dnnl_version")?;
            let found = get();
            ((*found).major, (*found).minor, (*found).patch)
        };
        if major != ffi::DNNL_VERSION_MAJOR {
            return Err(Error::new(
                format!("cannot use {}", path.display()),
                format!("oneDNN {major}.{minor}.{patch} is not 3.x"),
            ));
        }
        // SAFETY: the library is oneDNN 3, and each function is called only under its own type.
        let functions = unsafe { Functions::find(|name| library.function(name)) }?;
        Ok(Self(Arc::new(Loaded { library, functions })))
    }

    /// The major, minor and patch numbers.
    pub fn version(&self) -> (u32, u32, u32) {
        // SAFETY: the function has no preconditions, and gives a static struct.
        let version = unsafe { &*(self.functions().dnnl_version)() };
        [version.major, version.minor, version.patch]
            .map(i32::cast_unsigned)
            .into()
    }

    /// Any function of the C API, to use with raw handles.
    ///
    /// # Errors
    /// If the library has no such symbol.
    ///
    /// # Safety
    /// `F` must be the function's `unsafe extern "C" fn` type.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, Error> {
        // SAFETY: the caller's promise.
        unsafe { self.0.library.function(name) }
    }

    pub(super) fn functions(&self) -> &Functions {
        &self.0.functions
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor, patch) = self.version();
        write!(f, "oneDNN {major}.{minor}.{patch}")
    }
}
