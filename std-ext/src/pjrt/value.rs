//! Named values: the options that go to a plugin, and the attributes that come back.

use std::collections::BTreeMap;

use super::ffi::{self, PJRT_NamedValue, Payload};
use crate::runtime::{
    Cause,
    c::{list, text},
    conversions,
};

/// The value of an option or an attribute. Each payload converts with `into`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Text. In an attribute, bytes that are not UTF-8 become U+FFFD.
    String(String),
    /// An integer.
    Int(i64),
    /// A list of integers.
    Ints(Vec<i64>),
    /// A float.
    Float(f32),
    /// A boolean.
    Bool(bool),
}

conversions! {
    String => String, &str => String, i64 => Int, Vec<i64> => Ints, f32 => Float, bool => Bool
}

/// The result points into `options`.
pub(super) fn encode(options: &[(&str, Value)]) -> Vec<PJRT_NamedValue> {
    let encode_one = |(name, value): &(&str, Value)| {
        let mut payload = Payload { int64_value: 0 };
        let (r#type, value_size) = match value {
            Value::String(string) => {
                payload.string_value = string.as_ptr().cast();
                (ffi::PJRT_NamedValue_kString, string.len())
            }
            Value::Int(int) => {
                payload.int64_value = *int;
                (ffi::PJRT_NamedValue_kInt64, 1)
            }
            Value::Ints(ints) => {
                payload.int64_array_value = ints.as_ptr();
                (ffi::PJRT_NamedValue_kInt64List, ints.len())
            }
            Value::Float(float) => {
                payload.float_value = *float;
                (ffi::PJRT_NamedValue_kFloat, 1)
            }
            Value::Bool(flag) => {
                payload.bool_value = u8::from(*flag);
                (ffi::PJRT_NamedValue_kBool, 1)
            }
        };
        PJRT_NamedValue {
            name: name.as_ptr().cast(),
            name_size: name.len(),
            r#type,
            int64_value: payload,
            value_size,
            ..Default::default()
        }
    };
    options.iter().map(encode_one).collect()
}

/// # Safety
/// `start` must point to `len` valid named values.
pub(super) unsafe fn decode(
    start: *const PJRT_NamedValue,
    len: usize,
) -> Result<BTreeMap<String, Value>, Cause> {
    let mut attributes = BTreeMap::new();
    // SAFETY: by the caller's promise each pointer has its stated length, and the type says which
    // member of the union is set.
    unsafe {
        for raw in list(start, len) {
            let name = text(raw.name, raw.name_size);
            let (payload, size) = (&raw.int64_value, raw.value_size);
            let value = match raw.r#type {
                ffi::PJRT_NamedValue_kString => Value::String(text(payload.string_value, size)),
                ffi::PJRT_NamedValue_kInt64 => Value::Int(payload.int64_value),
                ffi::PJRT_NamedValue_kInt64List => {
                    Value::Ints(list(payload.int64_array_value, size).to_vec())
                }
                ffi::PJRT_NamedValue_kFloat => Value::Float(payload.float_value),
                ffi::PJRT_NamedValue_kBool => Value::Bool(payload.bool_value != 0),
                code => return Err(format!("{name:?} has the unknown type {code}").into()),
            };
            attributes.insert(name, value);
        }
    }
    Ok(attributes)
}
