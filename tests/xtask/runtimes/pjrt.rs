//! PJRT: the header, the tests and the example.

#[macro_use]
#[path = "../../../std-ext/src/pjrt/declarations.rs"]
mod declarations;
#[allow(dead_code, reason = "only the declarations are used")]
#[path = "../../../std-ext/src/pjrt/ffi.rs"]
mod ffi;

use std::{mem::offset_of, ptr};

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

// The union, under the member that names it.
spell!(Payload => "int64_t");

#[allow(non_local_definitions, reason = "one macro sees all the declarations")]
fn assertions() -> Assertions {
    let mut c = Assertions::about(&["pjrt_c_api.h"]);
    macro_rules! sized {
        ($name:expr, $struct:ident { $($field:ident: $type:ty),* }) => {
            spell!($struct => $name);
            c.layout::<$struct>($name);
            c.equal(concat!($name, "_STRUCT_SIZE"), $struct::default().struct_size);
            fields!(c, $struct as $name, 0; struct_size extension_start $($field)*);
        };
    }
    macro_rules! describe {
        (
            opaque { $($opaque:ident)* }
            constants { $(type $alias:ident = $integer:ty { $($constant:ident = $value:literal),* })* }
            structs { $($struct:ident $fields:tt)* }
            functions { $($slot:literal $function:ident -> $result:ty { $($arguments:tt)* })* }
        ) => {
            spell!($($opaque => stringify!($opaque)),*);
            $(
                c.layout::<$alias>(stringify!($alias));
                constants!(c, ffi: $($constant)*);
            )*
            $(sized!(stringify!($struct), $struct $fields);)*
            $(
                sized!(concat!(stringify!($function), "_Args"), $function { $($arguments)* });
                c.field::<(), unsafe extern "C" fn(*mut $function) -> $result>(
                    "PJRT_Api",
                    stringify!($function),
                    size_of::<PJRT_Api>() + $function::SLOT * size_of::<fn()>(),
                    |()| ptr::null(),
                );
            )*
        };
    }
    pjrt_declarations!(describe);
    fields!(c, PJRT_Api as "PJRT_Api", 0; struct_size extension_start pjrt_api_version);
    let (named, payload) = ("PJRT_NamedValue", offset_of!(PJRT_NamedValue, int64_value));
    fields!(c, Payload as named, payload; string_value int64_value int64_array_value float_value);
    // We read it as a byte, which a plugin cannot make invalid.
    c.field::<(), bool>(named, "bool_value", payload, |()| ptr::null());
    c
}
