//! oneDNN: the header, the tests and the example.

#[allow(dead_code, reason = "only the declarations are used")]
#[macro_use]
#[path = "../../../std-ext/src/onednn/ffi.rs"]
mod ffi;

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

#[allow(non_local_definitions, reason = "one macro sees all the declarations")]
fn assertions() -> Assertions {
    let mut c = Assertions::about(&["dnnl.h", "dnnl_debug.h"]);
    macro_rules! describe {
        (
            opaque { $($opaque:ident)* }
            constants { $(type $alias:ident = $integer:ty { $($constant:ident = $value:literal),* })* }
            structs { $($struct:ident { $($field:ident: $type:ty),* })* }
            functions { $($function:ident($($argument:ty),*) -> $result:ty;)* }
        ) => {
            spell!($($opaque => stringify!(struct $opaque),)* $($struct => stringify!($struct),)*);
            $(
                c.layout::<$alias>(stringify!($alias));
                constants!(c, ffi: $($constant)*);
            )*
            $(
                c.layout::<$struct>(stringify!($struct));
                fields!(c, $struct as stringify!($struct), 0; $($field)*);
            )*
            $(c.function(stringify!($function), |api: &Functions| &raw const api.$function);)*
        };
    }
    onednn_declarations!(describe);
    c
}
