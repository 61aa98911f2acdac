//! Arguments and results.

use dlport::{DType, Device};

use super::{Function, Object, Raised, TensorRef};
use crate::{Error, runtime::conversions};

/// An argument, a result or a field. Each payload converts with `into`, and back with an `as_` method.
///
/// ```
/// use dlport_std::tvm_ffi::Value;
///
/// assert_eq!(Value::from(7).as_int()?, 7);
/// let error = Value::from("7").as_int().unwrap_err();
/// assert_eq!(error.to_string(), "TypeError: expected an integer, found a string");
/// # Ok::<(), dlport_std::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// No value.
    #[default]
    None,
    /// An integer. One that is too large for this arrives as an [`Object`].
    Int(i64),
    /// A float.
    Float(f64),
    /// A boolean.
    Bool(bool),
    /// A dtype. TVM-FFI cannot carry a padded one.
    DType(DType),
    /// A device.
    Device(Device),
    /// Text, which may hold NULs.
    String(String),
    /// Bytes. A string that is not UTF-8 arrives as its bytes too.
    Bytes(Vec<u8>),
    /// A list of extents.
    Shape(Vec<i64>),
    /// A tensor.
    Tensor(TensorRef),
    /// A function.
    Function(Function),
    /// Any other object.
    Object(Object),
}

conversions! {
    i64 => Int, f64 => Float, bool => Bool, DType => DType, Device => Device,
    String => String, &str => String, Vec<u8> => Bytes, Vec<i64> => Shape,
    TensorRef => Tensor, Function => Function, Object => Object
}

macro_rules! accessors {
    ($($method:ident $what:literal -> $output:ty { $($pattern:pat => $payload:expr),+ })*) => {$(
        #[doc = concat!("The value as ", $what, ".")]
        ///
        /// # Errors
        /// If it is of another kind: a [`Raised`] `TypeError`, which a closure can pass on.
        pub fn $method(&self) -> Result<$output, Error> {
            match self {
                $($pattern => Ok($payload),)+
                _ => Err(self.is_not($what)),
            }
        }
    )*};
}

impl Value {
    accessors! {
        as_int "an integer" -> i64 { Self::Int(number) => *number }
        as_float "a float or an integer" -> f64 {
            Self::Float(number) => *number,
            Self::Int(number) => *number as f64
        }
        as_bool "a boolean" -> bool { Self::Bool(truth) => *truth }
        as_dtype "a dtype" -> DType { Self::DType(dtype) => *dtype }
        as_device "a device" -> Device { Self::Device(device) => *device }
        as_str "a string" -> &str { Self::String(string) => string }
        as_bytes "bytes" -> &[u8] { Self::Bytes(bytes) => bytes }
        as_shape "a shape" -> &[i64] { Self::Shape(extents) => extents }
        as_tensor "a tensor" -> &TensorRef { Self::Tensor(tensor) => tensor }
        as_function "a function" -> &Function { Self::Function(function) => function }
        as_object "an object" -> &Object { Self::Object(object) => object }
    }

    fn is_not(&self, expected: &str) -> Error {
        let found = match self {
            Self::None => "none",
            Self::Int(_) => "an integer",
            Self::Float(_) => "a float",
            Self::Bool(_) => "a boolean",
            Self::DType(_) => "a dtype",
            Self::Device(_) => "a device",
            Self::String(_) => "a string",
            Self::Bytes(_) => "bytes",
            Self::Shape(_) => "a shape",
            Self::Tensor(_) => "a tensor",
            Self::Function(_) => "a function",
            Self::Object(object) => &object.type_key(),
        };
        Raised::untraced("TypeError", format!("expected {expected}, found {found}")).into()
    }
}
