//! oneDNN: the header, the tests and the example.

#[allow(dead_code, reason = "only the declarations are used")]
#[macro_use]
#[path = "../../../std-ext/src/onednn/ffi.rs"]
mod ffi;

use std::{
    ffi::{c_char, c_int, c_uint},
    mem::offset_of,
};

use anyhow::Result;
use dlport_tests::{report::Report, tools};
use ffi::*;

use super::{Bridge, header::Assertions};

pub fn install() -> Result<Bridge> {
    let prefix = tools::conda("onednn", &["onednn=3.13.4"])?;
    Ok(Bridge {
        name: "onednn",
        library: prefix.join("lib/libdnnl.so.3"),
        include: prefix.join("include"),
    })
}

pub fn run(report: &mut Report, bridge: &Bridge) {
    bridge.check(report, &assertions(), "[[4, 5],\n [10, 11]]");
}

fn assertions() -> Assertions {
    let mut c = Assertions::about("dnnl.h");
    c.line("#include <dnnl_debug.h>");
    macro_rules! describe {
        (
            opaque { $($opaque:ident)* }
            constants { $(type $alias:ident = $integer:ty { $($constant:ident = $value:literal),* })* }
            structs { $($struct:ident { $($field:ident: $type:ty),* })* }
            functions { $($function:ident($($argument:ty),*) -> $result:ty;)* }
        ) => {
            $(c.line(concat!("typedef struct ", stringify!($opaque $opaque), ";"));)*
            $(
                c.layout::<$alias>(stringify!($alias));
                $(c.equal(stringify!($constant), $constant);)*
            )*
            $(
                c.layout::<$struct>(stringify!($struct));
                $(c.field::<$type>(
                    stringify!($struct), stringify!($field), offset_of!($struct, $field), stringify!($type),
                );)*
            )*
            $(c.has_type(
                stringify!(&$function),
                stringify!(unsafe extern "C" fn($($argument),*) -> $result),
            );)*
        };
    }
    onednn_declarations!(describe);
    c
}
