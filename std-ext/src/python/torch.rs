//! What PyTorch keeps outside a tensor's memory, and leaves out of its exports.

use std::{mem::MaybeUninit, sync::OnceLock};

use dlport::abi::{DLPackDLTensorFromPyObjectNoSync, DLTensor};
use dlport::{DType, DTypeCode, MAX_RANK, Raw, capped};
use pyo3::types::{PyBool, PyDict, PyType};
use pyo3::{ffi, intern, prelude::*, sync::PyOnceLock};

use super::memory::{Access, Keeper, Memory};
use super::{Array, errors::refusal, owner::PythonOwner, table};

/// `torch.Tensor`, and what every import needs of it.
pub(super) struct Torch {
    class: Py<PyType>,
    is_neg: Py<PyAny>,
    describe: Option<DLPackDLTensorFromPyObjectNoSync>,
}

impl Torch {
    /// PyTorch, if `object` is one of its tensors. This never imports it.
    #[inline]
    pub(super) fn of(object: &Bound<'_, PyAny>) -> Option<&'static Self> {
        static TORCH: OnceLock<Torch> = OnceLock::new();

        let py = object.py();
        let torch = match TORCH.get() {
            Some(torch) => torch,
            None => Self::find(py).map(|found| TORCH.get_or_init(|| found))?,
        };
        let is_tensor = torch.is_exact(object) || torch.is_base_of(object);
        is_tensor.then_some(torch)
    }

    fn find(py: Python<'_>) -> Option<Self> {
        static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();

        let modules = MODULES.import(py, "sys", "modules").ok()?;
        let module = modules.get_item(intern!(py, "torch")).ok()??;
        let class = module.getattr("Tensor").ok()?.cast_into::<PyType>().ok()?;
        Some(Self {
            is_neg: class.getattr("is_neg").ok()?.unbind(),
            describe: table::of(&class).and_then(|table| table.dltensor_from_py_object_no_sync),
            class: class.unbind(),
        })
    }

    /// Whether `object` is a plain tensor, and not of a subclass that may redefine everything.
    #[inline]
    fn is_exact(&self, object: &Bound<'_, PyAny>) -> bool {
        object.get_type_ptr().cast() == self.class.as_ptr()
    }

    /// `isinstance` would run PyTorch's metaclass for every NumPy array.
    fn is_base_of(&self, object: &Bound<'_, PyAny>) -> bool {
        // SAFETY: the thread is attached, and both are live classes.
        unsafe { ffi::PyType_IsSubtype(object.get_type_ptr(), self.class.as_ptr().cast()) != 0 }
    }

    /// How many bytes the storage has from element 0 on. It can shrink beneath its tensors, whose
    /// exports then describe memory that is not there.
    pub(super) fn room(tensor: &Bound<'_, PyAny>) -> PyResult<usize> {
        let py = tensor.py();
        let ask = |object: &Bound<'_, PyAny>, name| object.call_method0(name)?.extract::<usize>();
        let storage = tensor.call_method0(intern!(py, "untyped_storage"))?;
        let skipped = ask(tensor, intern!(py, "storage_offset"))?
            .saturating_mul(ask(tensor, intern!(py, "element_size"))?);
        Ok(ask(&storage, intern!(py, "nbytes"))?.saturating_sub(skipped))
    }

    /// Imports through the table, or gives `None` to leave the tensor to `__dlpack__`.
    ///
    /// A managed export would hold no more than the tensor itself does, so a description and a
    /// reference to the object serve as well, and cost less.
    #[inline]
    pub(super) fn import(&self, tensor: &Bound<'_, PyAny>) -> PyResult<Option<Array>> {
        self.check_sign(tensor)?;
        let Some(describe) = self.describe.filter(|_| self.is_exact(tensor)) else {
            return Ok(None);
        };
        let mut described = MaybeUninit::uninit();
        // SAFETY: the thread is attached, and the object is of the table's class. Success fills in
        // the description, which holds until Python next runs.
        let array = unsafe {
            if describe(tensor.as_ptr().cast(), described.as_mut_ptr()) != 0 {
                ffi::PyErr_Clear();
                return Ok(None);
            }
            match described.assume_init_ref() {
                // A layout this small is moved without a call to `memcpy`.
                small @ DLTensor { ndim: ..=5, .. } => array_of::<5>(tensor, small),
                large => array_of::<MAX_RANK>(tensor, large),
            }
        };
        match array {
            Some(array) if array.is_on_cpu() && !Self::would_refuse(tensor, array.dtype())? => {
                Ok(Some(array))
            }
            _ => Ok(None),
        }
    }

    /// Refuses a lazy negation, which every export of PyTorch's would silently lose.
    #[inline]
    fn check_sign(&self, tensor: &Bound<'_, PyAny>) -> PyResult<()> {
        if is_set(self.is_neg.bind(tensor.py()).call1((tensor,))?) {
            return Err(refusal(
                "cannot import a tensor with the negative bit set: use tensor.resolve_neg()",
            ));
        }
        Ok(())
    }

    /// Whether `__dlpack__` would refuse a tensor that the exchange table has exported.
    #[inline]
    fn would_refuse(tensor: &Bound<'_, PyAny>, dtype: DType) -> PyResult<bool> {
        let py = tensor.py();
        let requires_grad = || tensor.getattr(intern!(py, "requires_grad")).map(is_set);
        let is_conj = || tensor.call_method0(intern!(py, "is_conj")).map(is_set);
        Ok(match dtype.code() {
            DTypeCode::Int | DTypeCode::UInt | DTypeCode::Bool => false,
            DTypeCode::Complex | DTypeCode::BComplex => requires_grad()? || is_conj()?,
            _ => requires_grad()?,
        })
    }
}

/// # Safety
/// `described` must be PyTorch's current description of `tensor`.
#[inline]
unsafe fn array_of<const N: usize>(
    tensor: &Bound<'_, PyAny>,
    described: &DLTensor,
) -> Option<Array> {
    // SAFETY: the caller's promise, and the view is used only for its description.
    let view = unsafe { capped::View::<Raw, N>::from_dl_tensor(described) };
    let view = view.as_ref().ok()?;
    let keeper = Keeper::Python(PythonOwner::new(None, Some(tensor)));
    let (base_ptr, access) = (view.base_ptr().cast_mut(), Access::Writable);
    // SAFETY: the view is valid, and a tensor keeps its memory, which PyTorch always exports as
    // writable, until it is resized.
    Some(Array::new(unsafe {
        Memory::new(base_ptr, view.device(), view.layout(), access, keeper)
    }))
}

/// Anything but `False` counts, which errs towards refusal.
#[inline]
fn is_set(answer: Bound<'_, PyAny>) -> bool {
    !answer.is(PyBool::new(answer.py(), false))
}
