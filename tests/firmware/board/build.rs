//! Gives `cortex-m-rt` the memory map of the board that runs this target.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=memory");
    println!("cargo::rustc-check-cfg=cfg(cortex_m)");
    let machine = match env::var("TARGET").unwrap().as_str() {
        "thumbv6m-none-eabi" => "microbit",
        "thumbv7em-none-eabihf" => "mps2-an386",
        _ => return,
    };
    let package = env::var("CARGO_MANIFEST_DIR").unwrap();
    println!("cargo::rustc-link-search={package}/memory/{machine}");
    println!("cargo::rustc-cfg=cortex_m");
}
