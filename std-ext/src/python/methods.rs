//! What Python sees of a [`Producer`].

use dlport::abi::{DLDevice, DLManagedTensor, DLManagedTensorVersioned};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyTuple};

use super::request::{self, Request};
use super::{Producer, Stream, own_table};

#[pymethods]
impl Producer {
    /// Exports a capsule, as the array API specifies.
    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<i128>,
        max_version: Option<Bound<'py, PyAny>>,
        dl_device: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let version = max_version.map(|version| request::pair(&version, "max_version"));
        let device = dl_device.map_or(Ok(self.device()), |named| {
            request::device(&named, "dl_device")
        })?;
        let request = Request {
            device,
            stream: Stream::decode(stream, device)?,
            copy,
        };
        match version.transpose()? {
            Some((1.., _)) => {
                (self.export::<DLManagedTensorVersioned>(py, request)?).into_capsule(py)
            }
            _ => (self.export::<DLManagedTensor>(py, request)?).into_capsule(py),
        }
    }

    /// The device's type and index.
    fn __dlpack_device__(&self) -> (i32, i32) {
        let device = DLDevice::from(self.device());
        (device.device_type.0, device.device_id)
    }

    #[classattr]
    fn __dlpack_c_exchange_api__(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        own_table::capsule(py)
    }

    /// Without this, NumPy would silently take the producer itself for one element of type `object`.
    #[pyo3(signature = (dtype = None, copy = None))]
    fn __array__<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        let numpy = py.import("numpy")?;
        // Only a NumPy that has the keyword passes it.
        let keyword = |copy: Option<bool>| copy.map(|copy| ("copy", copy)).into_py_dict(py);
        let array = numpy.call_method("from_dlpack", (this,), Some(&keyword(copy)?))?;
        let no_second_copy = keyword(copy.filter(|copy| !copy))?;
        numpy.call_method("asarray", (array, dtype), Some(&no_second_copy))
    }

    /// The extent of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.array().shape())
    }

    /// The name of an element's type, such as `float32`.
    #[getter]
    fn dtype(&self) -> String {
        self.array().dtype().to_string()
    }

    fn __repr__(&self) -> String {
        format!("<DLPack producer of {}>", self.array())
    }
}
