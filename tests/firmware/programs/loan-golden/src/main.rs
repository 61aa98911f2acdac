//! Writes and reads the loan format's golden messages, which are the same in either byte order.

#![no_std]
#![no_main]

#[path = "../../../../tests/loan/golden.rs"]
mod golden;

board::entry!(main);

fn main() {
    assert_eq!(golden::check(), Ok(golden::MESSAGES.len()));
    let is_big = u16::from_ne_bytes([0, 1]) == 1;
    board::println!("golden, big-endian: {is_big}");
}
