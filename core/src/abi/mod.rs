//! The structs and constants of `dlpack.h` 1.4, under their C names.
//!
//! Nothing here is checked: codes are plain integers, so any value that C writes is a valid one.

#![forbid(unsafe_code)]

mod codes;
mod exchange;
mod sizes;
mod tensor;

pub use codes::*;
pub use exchange::*;
pub use tensor::*;
