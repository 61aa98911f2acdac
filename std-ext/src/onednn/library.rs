//! The loaded library, its status codes, and ownership of its objects.

use std::{
    ffi::{CStr, OsStr},
    fmt, ptr,
    sync::Arc,
};

use super::ffi::{self, Functions, dnnl_status_t};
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
    pub fn version(&self) -> (i32, i32, i32) {
        // SAFETY: the function has no preconditions, and gives a static struct.
        let version = unsafe { &*(self.functions().dnnl_version)() };
        (version.major, version.minor, version.patch)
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

    pub(super) fn functions(&self) -> &Functions {
        &self.0.functions
    }

    /// # Safety
    /// If `create` succeeds, it must have stored a new object that `destroy` frees.
    pub(super) unsafe fn create<T>(
        &self,
        destroy: unsafe extern "C" fn(*mut T) -> dnnl_status_t,
        create: impl FnOnce(*mut *mut T) -> dnnl_status_t,
    ) -> Result<Owned<T>, Status> {
        let mut raw = ptr::null_mut();
        self.check(create(&raw mut raw))?;
        Ok(Owned { raw, destroy })
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor, patch) = self.version();
        write!(f, "oneDNN {major}.{minor}.{patch}")
    }
}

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

/// An object of oneDNN's, destroyed on drop.
#[derive(Debug)]
pub(super) struct Owned<T> {
    raw: *mut T,
    destroy: unsafe extern "C" fn(*mut T) -> dnnl_status_t,
}

impl<T> Owned<T> {
    pub(super) fn raw(&self) -> *mut T {
        self.raw
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: `create` paired the object with its destructor, and this is its only owner.
        unsafe { (self.destroy)(self.raw) };
    }
}
