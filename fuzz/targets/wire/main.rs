//! Gives any bytes to each end of a link and to the frame decoder. The oracles are second
//! implementations of `docs/loan-format.md`, which see nothing but those bytes.

#![no_main]

mod borrower;
mod frames;
mod lender;
mod message;
mod record;

use dlport_fuzz::Input;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = &mut Input::new(bytes);
    match input.below(4) {
        0 | 1 => borrower::check(input),
        2 => lender::check(input),
        _ => frames::check(input),
    }
});
