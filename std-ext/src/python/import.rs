//! The consumer's side of the protocol.

use dlport::abi::{DLManagedTensor, DLManagedTensorVersioned, DLPackVersion};
use dlport::{Device, DeviceType};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::types::{PyCapsule, PyDict, PyString};
use pyo3::{intern, prelude::*};

use super::capsule::{Named, consume, contents};
use super::{Array, Producer, Stream, array::Source, request, table, torch::Torch};

/// Imports for use on the device's default stream.
impl<'py> FromPyObject<'_, 'py> for Array {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        import(&object, None)
    }
}

impl Array {
    /// Imports `object` for use on the stream that `choose` picks for its device.
    ///
    /// The producer makes that stream wait for its own work. `choose` is not asked for the CPU.
    ///
    /// # Errors
    /// If `choose` or the producer fails, the tensor is not valid or not on the device that the
    /// object named, or `object` is a bare capsule, which can no longer be synchronised.
    pub fn on_stream(
        object: &Bound<'_, PyAny>,
        choose: impl FnOnce(Device) -> PyResult<Stream>,
    ) -> PyResult<Self> {
        let named = method(object, intern!(object.py(), "__dlpack_device__"))?.call0()?;
        let device = request::device(&named, "the result of __dlpack_device__")?;
        if device.device_type() == DeviceType::Cpu {
            return import(object, None)?.expect_on(device);
        }
        import(object, choose(device)?.encode(device)?)?.expect_on(device)
    }

    fn expect_on(self, named: Device) -> PyResult<Self> {
        // PyTorch names pinned memory as such, and exports it as the CPU's.
        let both_host = named.is_host_readable() && self.device().is_host_readable();
        if both_host || named == self.device() {
            return Ok(self);
        }
        Err(self
            .cannot("import", format_args!("its producer named {named}"))
            .into())
    }

    /// The array as it is now, if it came from an object that can free exported host memory.
    pub(super) fn import_again(&self, py: Python<'_>) -> PyResult<Option<Self>> {
        let source = self.source().filter(|_| self.device().is_host_readable());
        let Some(source) = source.map(|source| source.bind(py)) else {
            return Ok(None);
        };
        // Asked first, so that as little Python as possible runs between the import and its use.
        let room = Torch::of(source).map(|_| Torch::room(source)).transpose()?;
        let now = import(source, None)?;
        match (room, now.memory.footprint.len()) {
            (Some(room), needed) if room < needed => {
                let reason = format!("its storage has shrunk to {room} of its {needed} bytes");
                Err(now.cannot("read", reason).into())
            }
            _ => Ok(Some(now)),
        }
    }

    /// Has the object that this array came from make `stream` wait for it.
    pub(super) fn ask_source_to_synchronize(&self, py: Python<'_>, stream: Stream) -> PyResult<()> {
        match self.source() {
            Some(source) if !self.is_on_cpu() => {
                call_dlpack(source.bind(py), stream.encode(self.device())?).map(drop)
            }
            _ => Ok(()),
        }
    }
}

#[inline]
fn import(object: &Bound<'_, PyAny>, stream: Option<i128>) -> PyResult<Array> {
    if object.is_exact_instance_of::<PyCapsule>() {
        return from_capsule(object, Source::Unknown);
    }
    let torch = Torch::of(object);
    let by_table = match torch {
        Some(torch) => torch.import(object)?,
        None if object.is_instance_of::<Producer>() => {
            return from_producer(object.cast()?, stream);
        }
        None => table::import(object),
    };
    if let Some(array) = by_table {
        return Ok(array);
    }
    let source = torch.map_or(Source::Object(object), |_| Source::Resizable(object));
    from_capsule(&call_dlpack(object, stream)?, source)
}

/// Skips our own table, whose export of a device tensor would run the hooks and then be dropped.
#[inline(never)]
fn from_producer(object: &Bound<'_, Producer>, stream: Option<i128>) -> PyResult<Array> {
    let producer = object.get();
    if object.is_exact_instance_of::<Producer>()
        && let Some(array) = producer.hand_back(object.py(), stream)?
    {
        return Ok(array);
    }
    let source = match producer.array().source() {
        Some(_) => Source::Resizable(object),
        None => Source::Object(object),
    };
    from_capsule(&call_dlpack(object, stream)?, source)
}

fn method<'py>(
    object: &Bound<'py, PyAny>,
    name: &Bound<'py, PyString>,
) -> PyResult<Bound<'py, PyAny>> {
    match object.getattr_opt(name)? {
        Some(method) => Ok(method),
        None => Err(PyTypeError::new_err(format!(
            "expected an array with {name}, found {}",
            object.get_type().fully_qualified_name()?
        ))),
    }
}

/// Asks for the versioned ABI, and again without the keywords that an older producer lacks.
fn call_dlpack<'py>(
    object: &Bound<'py, PyAny>,
    stream: Option<i128>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = object.py();
    let export = method(object, intern!(py, "__dlpack__"))?;
    let DLPackVersion { major, minor } = DLPackVersion::CURRENT;
    let keywords = PyDict::new(py);
    // `None` is spelled out, because PyTorch's default is not to synchronise.
    keywords.set_item(intern!(py, "stream"), stream)?;
    keywords.set_item(intern!(py, "max_version"), (major, minor))?;
    let is_unknown_keyword = |result: &PyResult<_>| matches!(result, Err(error) if error.is_instance_of::<PyTypeError>(py));
    let mut result = export.call((), Some(&keywords));
    if is_unknown_keyword(&result) {
        keywords.del_item(intern!(py, "max_version"))?;
        result = export.call((), Some(&keywords));
    }
    if is_unknown_keyword(&result) && stream.is_none() {
        result = export.call0();
    }
    result
}

fn from_capsule(capsule: &Bound<'_, PyAny>, source: Source<'_, '_>) -> PyResult<Array> {
    // SAFETY: the tensor goes to an `Array`, whose views are `unsafe`.
    unsafe {
        if let Some(tensor) = consume::<DLManagedTensorVersioned>(capsule) {
            return Array::adopt(tensor, source);
        }
        if let Some(tensor) = consume::<DLManagedTensor>(capsule) {
            return Array::adopt(tensor, source);
        }
    }
    let used = [DLManagedTensorVersioned::USED, DLManagedTensor::USED];
    if (used.iter()).any(|name| contents::<()>(capsule, name).is_some()) {
        return Err(PyValueError::new_err(
            "the DLPack capsule has already been consumed",
        ));
    }
    Err(PyTypeError::new_err(format!(
        "expected a DLPack capsule, found {capsule:?}"
    )))
}
