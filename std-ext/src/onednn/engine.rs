//! The devices that oneDNN computes on.

use std::{ffi::c_void, sync::Arc};

use super::{Library, ffi, owned::Owned};
use crate::Error;

/// A kind of [`Engine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EngineKind {
    /// The host's processors.
    Cpu,
    /// A GPU, in a build of oneDNN that has a GPU runtime.
    Gpu,
}

impl EngineKind {
    fn code(self) -> ffi::dnnl_engine_kind_t {
        match self {
            Self::Cpu => ffi::dnnl_cpu,
            Self::Gpu => ffi::dnnl_gpu,
        }
    }
}

/// A device of oneDNN's. Clones share it, on any thread, and equal each other.
#[derive(Clone, Debug)]
pub struct Engine(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    handle: Owned<ffi::dnnl_engine>,
    library: Library,
    kind: EngineKind,
    index: usize,
}

// SAFETY: an engine is tied to no thread, and oneDNN counts references to it atomically.
unsafe impl Send for Inner {}
// SAFETY: oneDNN lets threads create and execute primitives on one engine in parallel.
unsafe impl Sync for Inner {}

impl Engine {
    /// How many engines of this kind there are.
    pub fn count(library: &Library, kind: EngineKind) -> usize {
        // SAFETY: the kind is valid.
        unsafe { (library.functions().dnnl_engine_get_count)(kind.code()) }
    }

    /// Creates the engine with this index among those of its kind.
    ///
    /// # Errors
    /// If the index is not below the [`count`](Self::count), or oneDNN fails.
    pub fn new(library: &Library, kind: EngineKind, index: usize) -> Result<Self, Error> {
        let context = || format!("cannot create {kind:?} engine {index}");
        let count = Self::count(library, kind);
        if index >= count {
            return Err(Error::new(context(), format!("{library:?} has {count}")));
        }
        let api = library.functions();
        // SAFETY: the kind and index are valid, and the two functions are a pair.
        let handle = unsafe {
            library.create(api.dnnl_engine_destroy, |engine| {
                (api.dnnl_engine_create)(engine, kind.code(), index)
            })
        };
        Ok(Self(Arc::new(Inner {
            handle: handle.map_err(|status| Error::new(context(), status))?,
            library: library.clone(),
            kind,
            index,
        })))
    }

    /// Its kind.
    pub fn kind(&self) -> EngineKind {
        self.0.kind
    }

    /// Its index among the engines of its kind.
    pub fn index(&self) -> usize {
        self.0.index
    }

    /// The library that it belongs to.
    pub fn library(&self) -> &Library {
        &self.0.library
    }

    /// The `dnnl_engine_t`, which stays ours.
    pub fn as_raw(&self) -> *mut c_void {
        self.0.handle.raw().cast()
    }
}

impl PartialEq for Engine {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Engine {}
