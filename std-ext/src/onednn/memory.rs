//! Memory objects over tensors and views, and who may use them when.

use std::{
    ffi::{c_int, c_void},
    fmt,
    marker::PhantomData,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use dlport::{DType, Device, ErrorKind, capped};

use super::{
    Engine, EngineKind,
    descriptor::{Description, Layout},
    ffi,
    owned::Owned,
};
use crate::{Error, Tensor, runtime::label};

/// A oneDNN memory object over a tensor's own elements.
///
/// One that holds a [`Tensor`] is `'static`, and any [`Stream`](super::Stream) call takes it. One
/// that borrows a view works only in a [`Scope`](super::Scope).
#[derive(Debug)]
pub struct Memory<'a> {
    object: Arc<Object>,
    borrow: PhantomData<&'a ()>,
}

/// Shared by one `Memory` and the queued work that uses it.
struct Object {
    memory: Owned<ffi::dnnl_memory>,
    descriptor: Owned<ffi::dnnl_memory_desc>,
    engine: Engine,
    elements: Elements,
    base_ptr: *mut c_void,
    layout: Layout,
    being_written: AtomicBool,
}

#[allow(clippy::large_enum_variant, reason = "it is on the heap already")]
enum Elements {
    Tensor(Tensor),
    View,
    ViewMut,
}

/// Leaves out the elements, which a stream may be writing.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&label(&self.layout))
    }
}

// SAFETY: both handles are plain heap objects and the elements are numbers, tied to no thread.
unsafe impl Send for Object {}
// SAFETY: neither handle changes once it is made, and `Use` orders all access to the elements.
unsafe impl Sync for Object {}

impl Memory<'static> {
    /// Wraps a share of a tensor, without copying it.
    ///
    /// oneDNN may write it once every other handle to the tensor is gone.
    ///
    /// # Errors
    /// Unless the engine is a CPU and the tensor is host-readable, aligned, of a dtype that oneDNN
    /// has and of at most 12 axes, each with a positive stride that clears the finer axes whole.
    pub fn new(engine: &Engine, tensor: &Tensor) -> Result<Self, Error> {
        Self::over(engine, &tensor.raw_view(), Elements::Tensor(tensor.clone()))
    }

    /// A share of the tensor, without copying it. It is the only one once `self` is dropped.
    ///
    /// # Errors
    /// If a stream that writes it has not been waited for, or it was made from a view.
    pub fn to_tensor(&self) -> Result<Tensor, Error> {
        let refuse = |cause| Error::new(format!("cannot read {}", self.label()), cause);
        match &self.object.elements {
            _ if self.is_being_written() => Err(refuse(PENDING)),
            Elements::Tensor(tensor) => Ok(tensor.clone()),
            _ => Err(refuse("it borrows a view, and holds no tensor")),
        }
    }
}

const PENDING: &str = "a stream still uses it: wait for that stream first";

impl<'a> Memory<'a> {
    /// Wraps a view, which oneDNN may only read.
    ///
    /// # Errors
    /// As for [`new`](Memory::new).
    pub fn from_view<T, const N: usize>(
        engine: &Engine,
        view: &capped::View<'a, T, N>,
    ) -> Result<Self, Error> {
        Self::over(engine, view, Elements::View)
    }

    /// Wraps a view, which oneDNN may write.
    ///
    /// # Errors
    /// As for [`new`](Memory::new).
    pub fn from_view_mut<T, const N: usize>(
        engine: &Engine,
        view: capped::ViewMut<'a, T, N>,
    ) -> Result<Self, Error> {
        Self::over(engine, &view.into(), Elements::ViewMut)
    }

    /// The viewed elements must last for `'a`, with the rights that `elements` names.
    fn over<T, const N: usize>(
        engine: &Engine,
        view: &capped::View<'_, T, N>,
        elements: Elements,
    ) -> Result<Self, Error> {
        let layout = view.layout();
        let context = || format!("cannot give oneDNN {}", label(layout));
        if engine.kind() != EngineKind::Cpu {
            return Err(Error::new(context(), "only a CPU engine takes a pointer"));
        }
        let description = Description::of(view).map_err(|cause| Error::new(context(), cause))?;
        let first = if layout.is_empty() {
            std::ptr::null()
        } else {
            view.clone().untyped().as_ptr()
        };
        let (library, api) = (engine.library(), engine.library().functions());
        // SAFETY: both arrays have oneDNN's full length, and the functions are a pair.
        let descriptor = unsafe {
            library.create(api.dnnl_memory_desc_destroy, |descriptor| {
                (api.dnnl_memory_desc_create_with_strides)(
                    descriptor,
                    description.rank as c_int,
                    description.dims.as_ptr(),
                    description.data_type,
                    description.strides.as_ptr(),
                )
            })
        }
        .map_err(|status| Error::new(context(), status))?;
        // SAFETY: the handles are live, and the functions are a pair. A strided descriptor has no
        // padding to zero, so oneDNN only stores the pointer.
        let memory = unsafe {
            library.create(api.dnnl_memory_destroy, |memory| {
                let (engine, first) = (engine.as_raw().cast(), first.cast_mut().cast());
                (api.dnnl_memory_create)(memory, descriptor.raw(), engine, first)
            })
        }
        .map_err(|status| Error::new(context(), status))?;
        Ok(Self {
            object: Arc::new(Object {
                memory,
                descriptor,
                engine: engine.clone(),
                elements,
                base_ptr: view.base_ptr().cast_mut(),
                layout: description.layout,
                being_written: AtomicBool::new(false),
            }),
            borrow: PhantomData,
        })
    }

    /// The engine that it belongs to.
    pub fn engine(&self) -> &Engine {
        &self.object.engine
    }

    /// The type of an element.
    pub fn dtype(&self) -> DType {
        self.layout().dtype()
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout().shape()
    }

    /// The `dnnl_memory_t`, which stays ours. Its data handle must not be changed.
    pub fn as_raw(&self) -> *mut c_void {
        self.object.memory.raw().cast()
    }

    /// The `const_dnnl_memory_desc_t`, which stays ours.
    ///
    /// Its `dnnl_memory_desc_get_size` counts the gap after the last element, which may not exist.
    pub fn as_raw_descriptor(&self) -> *const c_void {
        self.object.descriptor.raw().cast()
    }

    pub(super) fn layout(&self) -> &Layout {
        &self.object.layout
    }

    pub(super) fn label(&self) -> String {
        label(self.layout())
    }

    /// Copies at once and bit for bit, without oneDNN.
    pub(super) fn copy_from(&mut self, source: &Memory<'_>) -> Result<(), Error> {
        let (read, written) = (source.start_reading()?, self.start_writing()?);
        let (from, to) = (&read.object, &written.object);
        // SAFETY: the elements are host-readable and last as long as each `Memory`, and the two uses
        // are the rights to read the one and to write the other.
        let (from, mut to) = unsafe {
            (
                capped::View::from_raw_parts(from.base_ptr, Device::CPU, from.layout.clone())?,
                capped::ViewMut::from_raw_parts(to.base_ptr, Device::CPU, to.layout.clone())?,
            )
        };
        Ok(to.copy_from(&from)?)
    }

    pub(super) fn is_being_written(&self) -> bool {
        self.object.being_written.load(Ordering::Acquire)
    }

    pub(super) fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.object) > 1
    }

    pub(super) fn start_reading(&self) -> Result<Use, Error> {
        if self.is_being_written() {
            return Err(Error::new(format!("cannot read {}", self.label()), PENDING));
        }
        Ok(Use {
            object: self.object.clone(),
            writes: false,
        })
    }

    pub(super) fn start_writing(&mut self) -> Result<Use, Error> {
        let Some(object) = Arc::get_mut(&mut self.object) else {
            return Err(Error::new(
                format!("cannot write {}", self.label()),
                PENDING,
            ));
        };
        let context = || format!("cannot write {}", label(&object.layout));
        if object.layout.dtype().is_packed() && object.layout.len() % 2 == 1 {
            let cause = "oneDNN would clear the other half of its last byte";
            return Err(Error::new(context(), cause));
        }
        match &mut object.elements {
            Elements::Tensor(tensor) => drop(tensor.raw_view_mut()?),
            Elements::ViewMut => {}
            Elements::View => {
                let cause = dlport::Error::from(ErrorKind::ReadOnly);
                return Err(Error::new(context(), cause));
            }
        }
        *object.being_written.get_mut() = true;
        Ok(Use {
            object: self.object.clone(),
            writes: true,
        })
    }
}

/// Queued work's right to read or write a memory object. It keeps the object and its tensor alive.
#[derive(Debug)]
pub(super) struct Use {
    object: Arc<Object>,
    writes: bool,
}

impl Drop for Use {
    fn drop(&mut self) {
        if self.writes {
            self.object.being_written.store(false, Ordering::Release);
        }
    }
}
