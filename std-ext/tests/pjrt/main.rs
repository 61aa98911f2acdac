//! The PJRT bridge against XLA's CPU plugin. `cargo xtask runtimes` runs these.

#![cfg(feature = "pjrt")]

#[path = "../bridges/mod.rs"]
mod bridges;
mod buffers;
mod lifetimes;
mod loading;
mod programs;

use std::ffi::c_int;

use dlport_std::Error;
use dlport_std::pjrt::{Client, Device, Executable, Plugin};

const SPY: &str = "DLPORT_PJRT_SPY";

/// What `spy.c` does to the real plugin's table.
enum Fault {
    None,
    NullTable,
    NextMajor,
    OldMinor,
    NewMinor,
    ShortTable,
    NullFunction,
    BinaryMessages,
    LateRelease,
}

fn real() -> Plugin {
    // SAFETY: the suite names a real plugin.
    unsafe { Plugin::load(bridges::path("DLPORT_PJRT")) }.unwrap()
}

fn spied(fault: Fault) -> Result<Plugin, Error> {
    // SAFETY: this is the function's type in `spy.c`, which stands before a real plugin.
    unsafe {
        bridges::spy_function::<extern "C" fn(c_int)>(SPY, "spy_fault")(fault as c_int);
        Plugin::load(bridges::path(SPY))
    }
}

/// The first device of a new client that has two.
fn cpu(plugin: &Plugin) -> Device {
    let client = Client::new(plugin, &[("cpu_device_count", 2.into())]).unwrap();
    client.device(dlport_std::Device::CPU).unwrap()
}

fn compile(device: &Device, program: impl AsRef<[u8]>) -> Result<Executable, Error> {
    // SAFETY: no program in these tests reaches a custom call, or makes a promise.
    unsafe { Executable::compile(device.client(), program) }
}

/// A program that doubles a tensor, with these attributes on its argument and its result.
fn double(tensor: &str, argument: &str, result: &str) -> String {
    format!(
        "func.func @main(%x: tensor<{tensor}> {{{argument}}}) -> (tensor<{tensor}> {{{result}}}) {{
            %y = stablehlo.add %x, %x : tensor<{tensor}>
            return %y : tensor<{tensor}>
        }}"
    )
}
