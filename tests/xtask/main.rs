//! The `cargo xtask` runner.

fn main() {}
