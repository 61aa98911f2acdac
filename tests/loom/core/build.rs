//! Makes the core take its atomics from `loom_atomic`.

fn main() {
    println!("cargo::rustc-cfg=dlport_loom");
}
