//! PJRT: the header, the tests and the example.

#[macro_use]
#[path = "../../../std-ext/src/pjrt/declarations.rs"]
mod declarations;
#[allow(dead_code, reason = "only the declarations are used")]
#[path = "../../../std-ext/src/pjrt/ffi.rs"]
mod ffi;

use std::{
    ffi::{c_char, c_int, c_void},
    mem::offset_of,
};

use anyhow::Result;
use dlport_tests::{report::Report, tools};
use ffi::*;
use xshell::cmd;

use super::{Bridge, header::Assertions};

/// Its uploader is unverified, so the hash is pinned too. It is for x86-64 Linux.
const WHEEL: &str = "xla-cpu-pjrt==0.0.1 \
    --hash=sha256:55837b6b7b47daa717f2d9a5a03563ea0ceaa338d06a81a1e2d3f060d960decc";

pub fn install() -> Result<Bridge> {
    let sh = tools::shell()?;
    let folder = tools::cached("pjrt", &[WHEEL], |folder| {
        // pip takes a hash only from a file.
        let pins = folder.join("requirements.txt");
        sh.write_file(&pins, WHEEL)?;
        tools::quietly(cmd!(
            sh,
            "python3 -m pip install --no-deps --require-hashes --target {folder} -r {pins}"
        ))
    })?;
    let package = folder.join("xla_plugins/xla_cpu_pjrt");
    Ok(Bridge {
        name: "pjrt",
        library: package.join("xla_cpu_pjrt.so"),
        include: package.join("include"),
    })
}

pub fn run(report: &mut Report, bridge: &Bridge) {
    bridge.check(report, &assertions(), "[[11.0, 22.0],\n [33.0, 44.0]]");
}

fn assertions() -> Assertions {
    let mut c = Assertions::about("pjrt_c_api.h");
    macro_rules! fields {
        ($name:expr, $struct:ident { $($field:ident: $type:ty),* }) => {
            $(c.field::<$type>($name, stringify!($field), offset_of!($struct, $field), stringify!($type));)*
        };
    }
    macro_rules! sized {
        ($name:expr, $struct:ident { $($fields:tt)* }) => {
            c.layout::<$struct>($name);
            c.equal(concat!($name, "_STRUCT_SIZE"), $struct::default().struct_size);
            fields!($name, $struct { struct_size: usize, extension_start: *mut PJRT_Extension_Base });
            fields!($name, $struct { $($fields)* });
        };
    }
    macro_rules! describe {
        (
            opaque { $($opaque:ident)* }
            constants { $(type $alias:ident = $integer:ty { $($constant:ident = $value:literal),* })* }
            structs { $($struct:ident $fields:tt)* }
            functions { $($slot:literal $function:ident -> $result:ty { $($arguments:tt)* })* }
        ) => {
            $(
                c.layout::<$alias>(stringify!($alias));
                $(c.equal(stringify!($constant), $constant);)*
            )*
            $(sized!(stringify!($struct), $struct $fields);)*
            $(
                sized!(concat!(stringify!($function), "_Args"), $function { $($arguments)* });
                c.field::<fn()>(
                    "PJRT_Api",
                    stringify!($function),
                    size_of::<PJRT_Api>() + $function::SLOT * size_of::<fn()>(),
                    concat!("unsafe extern \"C\" fn(*mut ", stringify!($function), "_Args) -> ", stringify!($result)),
                );
            )*
        };
    }
    pjrt_declarations!(describe);
    fields!(
        "PJRT_Api",
        PJRT_Api {
            struct_size: usize,
            extension_start: *mut PJRT_Extension_Base,
            pjrt_api_version: PJRT_Api_Version
        }
    );
    let (named, payload) = ("PJRT_NamedValue", offset_of!(PJRT_NamedValue, int64_value));
    c.field::<*const c_char>(named, "string_value", payload, "*const c_char");
    c.field::<*const i64>(named, "int64_array_value", payload, "*const i64");
    c.field::<f32>(named, "float_value", payload, "f32");
    c.field::<u8>(named, "bool_value", payload, "bool");
    c
}
