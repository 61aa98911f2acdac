//! The C form of a value.

use std::{ffi::c_int, mem::ManuallyDrop};

use dlport::ErrorKind;

use super::sys::{self, TVMFFIAny, TVMFFIByteArray, TVMFFIShapeCell};
use super::{Function, Object, Raised, Runtime, TensorRef, Value};
use crate::{Error, runtime::c::list};

/// A `TVMFFIAny` that owns the reference to its object, if it has one.
pub(super) struct Any {
    raw: TVMFFIAny,
    runtime: Runtime,
}

impl Any {
    /// Takes what a C call stores. It is released even if the call then fails.
    ///
    /// # Safety
    /// `call` may store only a valid, owned value.
    pub(super) unsafe fn receive(
        runtime: Runtime,
        call: impl FnOnce(*mut TVMFFIAny) -> c_int,
    ) -> Result<Self, Raised> {
        let raw = TVMFFIAny::zeroed(sys::kTVMFFINone);
        let mut any = Self { raw, runtime };
        runtime.check(call(&mut any.raw))?;
        Ok(any)
    }

    pub(super) fn new(runtime: Runtime, value: &Value) -> Result<Self, Error> {
        let mut raw = TVMFFIAny::zeroed(sys::kTVMFFINone);
        macro_rules! plain {
            ($index:expr, $field:ident = $payload:expr) => {{
                raw.type_index = $index;
                raw.payload.$field = $payload;
            }};
        }
        let text = |create: unsafe extern "C" fn(_, _) -> _, bytes: &[u8]| {
            let bytes = TVMFFIByteArray::new(bytes);
            // SAFETY: either function copies the live bytes into an owned value.
            Ok(unsafe { Self::receive(runtime, |result| create(&raw const bytes, result)) }?)
        };
        let api = runtime.api();
        match value {
            Value::None => {}
            Value::Int(number) => plain!(sys::kTVMFFIInt, v_int64 = *number),
            Value::Float(number) => plain!(sys::kTVMFFIFloat, v_float64 = *number),
            Value::Bool(truth) => plain!(sys::kTVMFFIBool, v_int64 = (*truth).into()),
            &Value::DType(dtype) if dtype.is_padded() => {
                return Err(dlport::Error::from(ErrorKind::PaddedNeedsFlags { dtype }).into());
            }
            Value::DType(dtype) => plain!(sys::kTVMFFIDataType, v_dtype = (*dtype).into()),
            Value::Device(device) => plain!(sys::kTVMFFIDevice, v_device = (*device).into()),
            Value::String(string) => return text(api.TVMFFIStringFromByteArray, string.as_bytes()),
            Value::Bytes(bytes) => return text(api.TVMFFIBytesFromByteArray, bytes),
            Value::Shape(extents) => {
                let extents: Vec<_> = extents.iter().copied().map(Value::Int).collect();
                // SAFETY: it only gathers integers.
                return unsafe { runtime.function("ffi.Shape") }?.call_raw(&extents);
            }
            Value::Tensor(tensor) => match tensor.object() {
                Ok(object) => return Ok(object.into()),
                Err(_) => plain!(
                    sys::kTVMFFIDLTensorPtr,
                    v_ptr = tensor.dl_tensor()?.cast_mut().cast()
                ),
            },
            Value::Function(Function(object)) | Value::Object(object) => return Ok(object.into()),
        }
        Ok(Self { raw, runtime })
    }

    /// The value as an argument, which is valid while `self` is.
    pub(super) fn as_raw(&self) -> TVMFFIAny {
        self.raw
    }

    pub(super) fn into_raw(self) -> TVMFFIAny {
        ManuallyDrop::new(self).raw
    }

    /// Leaves none in place of an object.
    fn take_object(&mut self) -> Option<Object> {
        if self.raw.type_index < sys::kTVMFFIStaticObjectBegin {
            return None;
        }
        self.raw.type_index = sys::kTVMFFINone;
        // SAFETY: the index said that this is an object, and no longer claims its reference.
        unsafe { self.runtime.adopt(self.raw.payload.v_ptr) }
    }

    pub(super) fn into_value(mut self) -> Result<Value, Error> {
        if let Some(object) = self.take_object() {
            return Ok(from_object(object));
        }
        let TVMFFIAny {
            type_index,
            small_str_len,
            payload,
        } = self.raw;
        // SAFETY: the index says which member is set, and any bits are valid for each.
        unsafe {
            let small = || payload.v_bytes.map(|byte| byte.to_ne_bytes()[0]);
            let small = || small().into_iter().take(small_str_len as usize).collect();
            Ok(match type_index {
                sys::kTVMFFINone => Value::None,
                sys::kTVMFFIInt => Value::Int(payload.v_int64),
                sys::kTVMFFIFloat => Value::Float(payload.v_float64),
                sys::kTVMFFIBool => Value::Bool(payload.v_int64 != 0),
                sys::kTVMFFIDataType => Value::DType(payload.v_dtype.try_into()?),
                sys::kTVMFFIDevice => Value::Device(payload.v_device.try_into()?),
                sys::kTVMFFISmallStr => from_text(small()),
                sys::kTVMFFISmallBytes => Value::Bytes(small()),
                _ => {
                    let message = format!("cannot hold a value of type index {type_index}");
                    return Err(Raised::untraced("TypeError", message).into());
                }
            })
        }
    }
}

fn from_text(bytes: Vec<u8>) -> Value {
    String::from_utf8(bytes).map_or_else(|error| Value::Bytes(error.into_bytes()), Value::String)
}

fn from_object(object: Object) -> Value {
    // SAFETY: the index says which cell follows the header, and the cell's array is the object's.
    unsafe {
        let bytes = || {
            let cell = &*object.cell::<TVMFFIByteArray>();
            list(cell.data.cast(), cell.size).to_vec()
        };
        match object.type_index() {
            sys::kTVMFFIStr => from_text(bytes()),
            sys::kTVMFFIBytes => Value::Bytes(bytes()),
            sys::kTVMFFIShape => {
                let cell = &*object.cell::<TVMFFIShapeCell>();
                Value::Shape(list(cell.data, cell.size).to_vec())
            }
            sys::kTVMFFITensor => Value::Tensor(TensorRef::counted(object)),
            sys::kTVMFFIFunction => Value::Function(Function(object)),
            _ => Value::Object(object),
        }
    }
}

impl From<&Object> for Any {
    fn from(object: &Object) -> Self {
        let mut raw = TVMFFIAny::zeroed(object.type_index());
        raw.payload.v_ptr = object.clone().into_raw();
        let runtime = object.runtime;
        Self { raw, runtime }
    }
}

impl Drop for Any {
    fn drop(&mut self) {
        self.take_object();
    }
}
