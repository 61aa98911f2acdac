//! Adds defmt's linker script, which keeps the format strings out of flash.

fn main() {
    println!("cargo::rustc-link-arg=-Tdefmt.x");
}
