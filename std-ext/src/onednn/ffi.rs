//! The part of `dnnl.h` that we call, under its C names.

#![allow(non_camel_case_types, non_upper_case_globals)]

use std::ffi::{c_char, c_int, c_uint, c_void};

/// Hands the declarations to a macro. The suite's turns them into assertions about the header.
macro_rules! onednn_declarations {
    ($receiver:ident) => { $receiver! {
        opaque {
            dnnl_engine dnnl_stream dnnl_memory dnnl_memory_desc
            dnnl_primitive dnnl_primitive_desc dnnl_primitive_attr
        }
        constants {
            type dnnl_status_t = c_uint { dnnl_success = 0, dnnl_not_required = 6 }
            type dnnl_engine_kind_t = c_uint { dnnl_cpu = 1, dnnl_gpu = 2 }
            type dnnl_stream_flags_t = c_uint {
                dnnl_stream_default_flags = 1, dnnl_stream_in_order = 1, dnnl_stream_out_of_order = 2
            }
            type dnnl_data_type_t = c_uint {
                dnnl_f16 = 1, dnnl_bf16 = 2, dnnl_f32 = 3, dnnl_s32 = 4, dnnl_s8 = 5, dnnl_u8 = 6,
                dnnl_f64 = 7, dnnl_f8_e5m2 = 9, dnnl_f8_e4m3 = 10, dnnl_s4 = 11, dnnl_u4 = 12,
                dnnl_e8m0 = 13, dnnl_f4_e2m1 = 14, dnnl_s64 = 16
            }
            type int = c_int {
                DNNL_VERSION_MAJOR = 3, DNNL_MAX_NDIMS = 12, DNNL_ARG_FROM = 1, DNNL_ARG_TO = 17
            }
        }
        structs {
            dnnl_version_t {
                major: c_int, minor: c_int, patch: c_int,
                hash: *const c_char, cpu_runtime: c_uint, gpu_runtime: c_uint
            }
            dnnl_exec_arg_t { arg: c_int, memory: *mut dnnl_memory }
        }
        functions {
            dnnl_version() -> *const dnnl_version_t;
            dnnl_status2str(dnnl_status_t) -> *const c_char;
            dnnl_engine_get_count(dnnl_engine_kind_t) -> usize;
            dnnl_engine_create(*mut *mut dnnl_engine, dnnl_engine_kind_t, usize) -> dnnl_status_t;
            dnnl_engine_destroy(*mut dnnl_engine) -> dnnl_status_t;
            dnnl_stream_create(*mut *mut dnnl_stream, *mut dnnl_engine, c_uint) -> dnnl_status_t;
            dnnl_stream_wait(*mut dnnl_stream) -> dnnl_status_t;
            dnnl_stream_destroy(*mut dnnl_stream) -> dnnl_status_t;
            dnnl_memory_desc_create_with_strides(
                *mut *mut dnnl_memory_desc, c_int, *const i64, dnnl_data_type_t, *const i64
            ) -> dnnl_status_t;
            dnnl_memory_desc_destroy(*mut dnnl_memory_desc) -> dnnl_status_t;
            dnnl_memory_create(
                *mut *mut dnnl_memory, *const dnnl_memory_desc, *mut dnnl_engine, *mut c_void
            ) -> dnnl_status_t;
            dnnl_memory_destroy(*mut dnnl_memory) -> dnnl_status_t;
            dnnl_reorder_primitive_desc_create(
                *mut *mut dnnl_primitive_desc, *const dnnl_memory_desc, *mut dnnl_engine,
                *const dnnl_memory_desc, *mut dnnl_engine, *const dnnl_primitive_attr
            ) -> dnnl_status_t;
            dnnl_primitive_desc_destroy(*mut dnnl_primitive_desc) -> dnnl_status_t;
            dnnl_primitive_create(*mut *mut dnnl_primitive, *const dnnl_primitive_desc) -> dnnl_status_t;
            dnnl_primitive_execute(
                *const dnnl_primitive, *mut dnnl_stream, c_int, *const dnnl_exec_arg_t
            ) -> dnnl_status_t;
            dnnl_primitive_destroy(*mut dnnl_primitive) -> dnnl_status_t;
        }
    } };
}

macro_rules! define {
    (
        opaque { $($opaque:ident)* }
        constants { $(type $alias:ident = $integer:ty { $($constant:ident = $value:literal),* })* }
        structs { $($struct:ident { $($field:ident: $type:ty),* })* }
        functions { $($function:ident($($argument:ty),*) -> $result:ty;)* }
    ) => {
        $(#[derive(Debug)] #[repr(C)] pub(super) struct $opaque([u8; 0]);)*
        $(
            pub(super) type $alias = $integer;
            $(pub(super) const $constant: $alias = $value;)*
        )*
        $(#[repr(C)] pub(super) struct $struct { $(pub(super) $field: $type),* })*

        #[derive(Debug)]
        pub(super) struct Functions {
            $(pub(super) $function: unsafe extern "C" fn($($argument),*) -> $result),*
        }

        impl Functions {
            /// # Safety
            /// `find` must give the function of that name in oneDNN 3.
            pub(super) unsafe fn find<E>(
                find: impl Fn(&str) -> Result<unsafe extern "C" fn(), E>,
            ) -> Result<Self, E> {
                Ok(Self {$(
                    // SAFETY: by the caller's promise, this is the function's real type.
                    $function: unsafe {
                        std::mem::transmute::<
                            unsafe extern "C" fn(),
                            unsafe extern "C" fn($($argument),*) -> $result,
                        >(find(stringify!($function))?)
                    }
                ),*})
            }
        }
    };
}

onednn_declarations!(define);
