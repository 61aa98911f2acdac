//! The producer's side of the protocol: who gets the memory, and who a copy.

use std::{fmt, sync::Arc};

use dlport::{Device, Flags};
use pyo3::prelude::*;

use super::capsule::{Named, Watched};
use super::hooks::{Hooks, NoHooks};
use super::memory::{Access, Memory};
use super::{Array, Stream, owner::RustOwner, request::Request};
use crate::Tensor;

/// The Python object that a returned [`Tensor`] or [`Array`] becomes. Any `from_dlpack` takes it,
/// any number of times, and so does `numpy.asarray`. It has a `shape`, and a name for its `dtype`.
///
/// A tensor's last handle gives its memory to Python. Otherwise each consumer gets a copy, since
/// PyTorch ignores the read-only flag, and so does each consumer of negative strides, on which
/// PyTorch aborts. With `copy=False` those are a `BufferError`.
///
/// Dropping one may wait for the GIL. Unless the interpreter is running, its tensor and hooks leak.
///
/// A class of your own gets the protocol by extending this one:
///
/// ```no_run
/// use dlport_std::{DType, Tensor, python::Producer};
/// use pyo3::prelude::*;
///
/// #[pyclass(extends = Producer)]
/// struct Image;
///
/// #[pymethods]
/// impl Image {
///     #[new]
///     fn new(height: usize, width: usize) -> PyResult<PyClassInitializer<Self>> {
///         let pixels = Tensor::zeros(DType::U8, &[height, width, 3])?;
///         Ok(PyClassInitializer::from(Producer::from(pixels)).add_subclass(Self))
///     }
/// }
/// ```
#[pyclass(frozen, subclass, module = "dlport")]
pub struct Producer {
    /// Not an `Array`, whose claim would last for as long as Python keeps this object.
    memory: Arc<Memory>,
    hooks: Option<RustOwner<Box<dyn Hooks>>>,
    allows_negative_strides: bool,
}

impl From<Array> for Producer {
    fn from(array: Array) -> Self {
        Self {
            memory: array.memory,
            hooks: None,
            allows_negative_strides: false,
        }
    }
}

impl From<Tensor> for Producer {
    fn from(mut tensor: Tensor) -> Self {
        let access = match tensor.check_exclusive() {
            Ok(()) if tensor.is_writable() => Access::Writable,
            Ok(()) => Access::Unmarked,
            Err(_) if tensor.is_empty() => Access::Unmarked,
            Err(_) => Access::Withheld,
        };
        // SAFETY: the memory is withheld unless Rust has no other use of it, or there is none.
        unsafe { Array::outgoing(tensor, access) }.into()
    }
}

impl Producer {
    /// Hands out memory that Rust still reads, marked read-only where the ABI can say so.
    ///
    /// # Safety
    /// No consumer may write the elements. Only NumPy is known to honour the mark.
    pub unsafe fn shared(tensor: Tensor) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Array::outgoing(tensor, Access::Unmarked) }.into()
    }

    /// Synchronises and copies through `hooks`. Without any, a tensor from Rust must be ready on
    /// every stream, and an array from Python is synchronised by the object that it came from.
    #[must_use]
    pub fn with_hooks(mut self, hooks: impl Hooks) -> Self {
        self.hooks = Some(RustOwner::new(Box::new(hooks)));
        self
    }

    /// Hands out negative strides as they are. NumPy and TVM-FFI take them, JAX raises an error,
    /// and PyTorch aborts the process.
    #[must_use]
    pub fn allow_negative_strides(mut self) -> Self {
        self.allows_negative_strides = true;
        self
    }

    pub(super) fn device(&self) -> Device {
        self.memory.device
    }

    pub(super) fn array(&self) -> Array {
        Array::new(self.memory.clone())
    }

    fn hooks(&self) -> &dyn Hooks {
        self.hooks.as_ref().map_or(&NoHooks, |hooks| &**hooks.get())
    }

    /// Why the consumer cannot have the memory itself, if it cannot.
    fn obstacle(&self, device: Device, has_flags: bool) -> Option<&'static str> {
        match self.memory.access {
            _ if device != self.device() => Some("the consumer wants it on another device"),
            Access::Withheld => Some("Rust still reads it, and a consumer may write it"),
            Access::ReadOnly if !has_flags => Some("the legacy ABI cannot mark it read-only"),
            _ if !self.allows_negative_strides && self.memory.runs_backwards() => {
                Some("some consumers abort on negative strides")
            }
            _ => None,
        }
    }

    /// The array that a round trip through `__dlpack__` would give, where that is this one.
    ///
    /// Each round trip would add an owner, so `x = f(x)` in a loop would build a chain of them that
    /// overflows the stack when it is dropped.
    pub(super) fn hand_back(
        &self,
        py: Python<'_>,
        stream: Option<i128>,
    ) -> PyResult<Option<Array>> {
        let keeps_access = matches!(self.memory.access, Access::Writable | Access::ReadOnly);
        if !keeps_access || self.hooks.is_some() || self.obstacle(self.device(), true).is_some() {
            return Ok(None);
        }
        self.make_ready(py, Stream::decode(stream, self.device())?)?;
        Ok(Some(self.array()))
    }

    pub(super) fn export<A: Named>(
        &self,
        py: Python<'_>,
        request: Request,
    ) -> PyResult<Watched<A>> {
        match (request.copy, self.obstacle(request.device, A::HAS_FLAGS)) {
            (Some(false), Some(reason)) => {
                Err(self.array().cannot("export without copying", reason).into())
            }
            (Some(true), _) | (None, Some(_)) => self.export_copy(py, request),
            (_, None) => {
                let flags = match self.memory.access {
                    Access::Writable | Access::Copied => Flags::empty(),
                    _ if A::HAS_FLAGS => Flags::READ_ONLY,
                    _ => Flags::empty(),
                };
                // SAFETY: the memory is not withheld, so Rust does not rely on its staying
                // unchanged, unless the caller of `shared` promised that it will.
                let export = unsafe { self.array().share(flags) }?;
                self.make_ready(py, request.stream)?;
                Ok(export)
            }
        }
    }

    /// Synchronises, and refuses memory that PyTorch has freed since the import.
    fn make_ready(&self, py: Python<'_>, stream: Stream) -> PyResult<()> {
        let array = self.array();
        if stream != Stream::Unsynchronized {
            self.hooks().synchronize(py, &array, stream)?;
        }
        if array.is_on_cpu()
            && let Some(now) = array.import_again(py)?
            && !now.memory.footprint.has_span_of(&array.memory.footprint)
        {
            return Err(array
                .cannot("export", "it was resized after the import")
                .into());
        }
        Ok(())
    }

    fn export_copy<A: Named>(&self, py: Python<'_>, request: Request) -> PyResult<Watched<A>> {
        let (array, device) = (self.array(), request.device);
        let copy = Self::from(self.hooks().copy(py, &array, device, request.stream)?).array();
        if (copy.dtype(), copy.shape(), copy.device()) != (array.dtype(), array.shape(), device) {
            let reason = format!("the copy for {device} is {copy}");
            return Err(array.cannot("export", reason).into());
        }
        if !copy.can_be_output() || copy.memory.runs_backwards() {
            let reason = "its copy is shared or has negative strides";
            return Err(array.cannot("export", reason).into());
        }
        // SAFETY: this is the only handle to writable memory, and it is dropped here.
        unsafe { copy.share(Flags::IS_COPIED) }
    }
}

impl fmt::Debug for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Producer").field(&self.array()).finish()
    }
}

macro_rules! becomes_a_producer {
    ($($type:ty),*) => {$(
        /// Becomes a [`Producer`].
        impl<'py> IntoPyObject<'py> for $type {
            type Target = Producer;
            type Output = Bound<'py, Producer>;
            type Error = PyErr;

            fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
                Bound::new(py, Producer::from(self))
            }
        }
    )*};
}

becomes_a_producer!(Tensor, Array);
