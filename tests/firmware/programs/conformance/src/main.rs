//! One suite for every board. A failed assertion ends the emulator with its message.

#![no_std]
#![no_main]

#[cfg(feature = "alloc")]
extern crate alloc;

mod cases;
mod codecs;
mod description;
#[cfg(feature = "alloc")]
mod heap;
mod layouts;
mod slots;
mod views;
mod wide_values;

board::entry!(main);

fn main() {
    codecs::run();
    layouts::run();
    views::run();
    slots::run();
    wide_values::run();
    #[cfg(feature = "alloc")]
    heap::run();
    board::println!("{} cases", cases::run());
}

/// Why a call that must fail did.
#[track_caller]
fn refusal<T>(result: Result<T, impl Into<dlport::Error>>) -> dlport::ErrorKind {
    result.err().expect("it was accepted").into().kind()
}
