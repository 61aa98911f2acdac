//! Turns our declarations into C++ assertions about the installed `c_api.h`.

#[allow(dead_code)]
#[path = "../../../tvm-kernel/src/abi.rs"]
mod kernel;
#[allow(dead_code)]
#[path = "../../../../std-ext/src/tvm_ffi/sys.rs"]
mod sys;

use std::{ffi::c_void, mem::offset_of};

use dlport::abi::{DLDataType, DLDevice, DLManagedTensor, DLManagedTensorVersioned};

/// A Rust type's spelling in C++.
trait Spell {
    fn spell() -> String;
}

macro_rules! spell {
    ($($rust:ty => $c:expr),* $(,)?) => {$(
        impl Spell for $rust {
            fn spell() -> String {
                $c.into()
            }
        }
    )*};
}

spell! {
    () => "void", c_void => "void", std::ffi::c_char => "char", [std::ffi::c_char; 8] => "char[8]",
    i32 => "int32_t", u32 => "uint32_t", i64 => "int64_t", u64 => "uint64_t",
    usize => "size_t", f64 => "double",
    DLDataType => "DLDataType", DLDevice => "DLDevice", DLManagedTensor => "DLManagedTensor",
    DLManagedTensorVersioned => "DLManagedTensorVersioned",
    sys::TVMFFIAny => "TVMFFIAny", sys::TVMFFIByteArray => "TVMFFIByteArray",
    sys::TVMFFIFieldInfo => "TVMFFIFieldInfo", sys::TVMFFITypeInfo => "TVMFFITypeInfo",
    sys::TVMFFIVersion => "TVMFFIVersion",
}

impl<T: Spell> Spell for *const T {
    fn spell() -> String {
        format!("{} const*", T::spell())
    }
}

impl<T: Spell> Spell for *mut T {
    fn spell() -> String {
        format!("{}*", T::spell())
    }
}

/// A function pointer that may be NULL.
impl<F: Spell> Spell for Option<F> {
    fn spell() -> String {
        F::spell()
    }
}

macro_rules! spell_functions {
    ($(($($argument:ident)*))*) => {$(
        impl<R: Spell, $($argument: Spell),*> Spell for unsafe extern "C" fn($($argument),*) -> R {
            fn spell() -> String {
                format!("Fn<{}>", [R::spell(), $($argument::spell()),*].join(", "))
            }
        }
    )*};
}

spell_functions!((A) (A B) (A B C) (A B C D));

/// That a C++ expression has the type which `field` selects.
fn same_type<S, T: Spell>(expression: &str, _field: fn(&S) -> *const T) -> String {
    format!("std::is_same_v<decltype({expression}), {}>", T::spell())
}

macro_rules! constants {
    ($module:ident: $($name:ident)*) => {
        vec![$(format!("{} == {}", stringify!($name), $module::$name)),*]
    };
}

/// The offset and type of each field, as members of the C struct `$c`, `$base` bytes into it.
macro_rules! fields {
    ($rust:ty as $c:ident + $base:expr; $($field:ident)*) => {
        vec![$(
            format!(
                "offsetof({}, {}) == {}",
                stringify!($c), stringify!($field), $base + offset_of!($rust, $field),
            ),
            same_type(
                concat!(stringify!($c), "::", stringify!($field)),
                |value: &$rust| &raw const value.$field,
            ),
        )*]
    };
}

/// A struct of which we declare all (`==`) or the start (`>=`). The pattern admits no omission.
macro_rules! structure {
    ($module:ident::$name:ident $size:tt $($field:ident)* $(, $union:ident)?) => {{
        let _ = |$module::$name { $($field: _,)* $($union: _)? }| ();
        let mut claims = fields!($module::$name as $name + 0; $($field)*);
        let (name, size) = (stringify!($name), stringify!($size));
        claims.push(format!("sizeof({name}) {size} {}", size_of::<$module::$name>()));
        claims.push(format!("alignof({name}) == {}", align_of::<$module::$name>()));
        claims
    }};
}

macro_rules! functions {
    ($($name:ident)*) => {{
        let _ = |sys::Api { $($name: _),* }| ();
        vec![$(same_type(concat!("&", stringify!($name)), |api: &sys::Api| &raw const api.$name)),*]
    }};
}

fn constants() -> Vec<String> {
    let bridge = constants!(sys:
        TVM_FFI_VERSION_MAJOR TVM_FFI_VERSION_MINOR TVM_FFI_VERSION_PATCH
        kTVMFFINone kTVMFFIInt kTVMFFIBool kTVMFFIFloat kTVMFFIDataType kTVMFFIDevice
        kTVMFFIDLTensorPtr kTVMFFISmallStr kTVMFFISmallBytes kTVMFFIStaticObjectBegin
        kTVMFFIStr kTVMFFIBytes kTVMFFIError kTVMFFIFunction kTVMFFIShape kTVMFFITensor);
    let kernel = constants!(kernel: kTVMFFIInt kTVMFFIFloat kTVMFFIDLTensorPtr kTVMFFITensor);
    [bridge, kernel].concat()
}

fn bridge() -> Vec<String> {
    [
        structure!(sys::TVMFFIVersion == major minor patch),
        structure!(sys::TVMFFIObject == combined_ref_count type_index __padding __ensure_align),
        structure!(sys::TVMFFIAny == type_index small_str_len, payload),
        fields!(sys::Payload as TVMFFIAny + offset_of!(sys::TVMFFIAny, payload);
            v_int64 v_float64 v_ptr v_dtype v_device v_bytes),
        structure!(sys::TVMFFIByteArray == data size),
        structure!(sys::TVMFFIShapeCell == data size),
        structure!(sys::TVMFFIErrorCell >= kind message backtrace),
        structure!(sys::TVMFFIFieldInfo == name doc metadata flags size alignment offset getter
            setter default_value_or_factory field_static_type_index),
        structure!(sys::TVMFFITypeInfo >= type_index type_depth type_key type_ancestors
            type_key_hash num_fields num_methods fields),
        vec![same_type(
            "&TVMFFIGetVersion",
            |function: &sys::TVMFFIGetVersion| function,
        )],
        functions!(
            TVMFFIObjectIncRef TVMFFIObjectDecRef TVMFFIGetTypeInfo
            TVMFFIAnyViewToOwnedAny TVMFFIStringFromByteArray TVMFFIBytesFromByteArray
            TVMFFIFunctionCreate TVMFFIFunctionGetGlobal TVMFFIFunctionSetGlobal TVMFFIFunctionCall
            TVMFFIErrorCreate TVMFFIErrorSetRaised TVMFFIErrorMoveFromRaised
            TVMFFITensorFromDLPack TVMFFITensorFromDLPackVersioned
            TVMFFITensorToDLPack TVMFFITensorToDLPackVersioned),
    ]
    .concat()
}

fn kernel() -> Vec<String> {
    type Raise = unsafe extern "C" fn(*const std::ffi::c_char, *const std::ffi::c_char);
    // Never run, so the symbol is not linked.
    let _ = || -> Raise { kernel::TVMFFIErrorSetRaisedFromCStr };
    [
        structure!(kernel::TVMFFIAny == type_index zero_padding, payload),
        fields!(kernel::Payload as TVMFFIAny + offset_of!(kernel::TVMFFIAny, payload);
            v_int64 v_float64 v_ptr),
        vec![
            format!("sizeof(TVMFFIObject) == {}", kernel::OBJECT_HEADER),
            same_type("&TVMFFIErrorSetRaisedFromCStr", |function: &Raise| function),
        ],
    ]
    .concat()
}

/// A program that compiles only if every declaration agrees with the header.
pub fn program() -> String {
    let claims = [constants(), bridge(), kernel()].concat();
    let assertions: String = (claims.iter())
        .map(|claim| format!("static_assert({claim});\n"))
        .collect();
    format!(
        "#include <cstddef>\n#include <type_traits>\n#include <tvm/ffi/c_api.h>\n\
         template <class R, class... A> using Fn = R (*)(A...);\n{assertions}"
    )
}
