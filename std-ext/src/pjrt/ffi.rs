//! Rust types for the declarations.

#![allow(non_camel_case_types, non_upper_case_globals)]

use std::{
    ffi::{c_char, c_int, c_uint, c_void},
    mem::offset_of,
};

/// The start of `PJRT_Api`, which its function pointers follow.
#[repr(C)]
pub(super) struct PJRT_Api {
    pub(super) struct_size: usize,
    pub(super) extension_start: *mut PJRT_Extension_Base,
    pub(super) pjrt_api_version: PJRT_Api_Version,
}

/// The unnamed union in `PJRT_NamedValue`.
#[repr(C)]
pub(super) union Payload {
    pub(super) string_value: *const c_char,
    pub(super) int64_value: i64,
    pub(super) int64_array_value: *const i64,
    pub(super) float_value: f32,
    pub(super) bool_value: u8,
}

type Callback<A> = Option<unsafe extern "C" fn(*mut A) -> *mut PJRT_Error>;

/// The arguments of the function in place `SLOT` of `PJRT_Api`.
pub(super) trait Call {
    const SLOT: usize;
    type Return;
}

macro_rules! define_struct {
    ($name:ident { $($field:ident: $type:ty),* }) => {
        #[repr(C)]
        pub(super) struct $name {
            pub(super) struct_size: usize,
            pub(super) extension_start: *mut PJRT_Extension_Base,
            $(pub(super) $field: $type),*
        }

        impl Default for $name {
            /// All zero, but for the size, which stops at the last field and not after its padding.
            fn default() -> Self {
                let struct_size = (2 * size_of::<usize>())
                    $(.max(offset_of!(Self, $field) + size_of::<$type>()))*;
                // SAFETY: every field is an integer, a nullable pointer, or a struct of those.
                Self { struct_size, ..unsafe { std::mem::zeroed() } }
            }
        }
    };
}

macro_rules! define {
    (
        opaque { $($opaque:ident)* }
        constants { $(type $alias:ident = $integer:ty { $($constant:ident = $value:literal),* })* }
        structs { $($struct:ident $fields:tt)* }
        functions { $($slot:literal $function:ident -> $result:ty { $($arguments:tt)* })* }
    ) => {
        $(#[repr(C)] pub(super) struct $opaque([u8; 0]);)*
        $(
            pub(super) type $alias = $integer;
            $(pub(super) const $constant: $alias = $value;)*
        )*
        $(define_struct!($struct $fields);)*
        $(
            define_struct!($function { $($arguments)* });

            impl Call for $function {
                const SLOT: usize = $slot;
                type Return = $result;
            }
        )*

        /// The place and name of every function that a plugin must have.
        pub(super) const FUNCTIONS: &[(usize, &str)] = &[$(($slot, stringify!($function))),*];
    };
}

pjrt_declarations!(define);
