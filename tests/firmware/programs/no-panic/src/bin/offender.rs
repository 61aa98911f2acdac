//! Does each thing that the core must not, so that the symbol check is seen to catch it.
//!
//! It ends in a panic, which also shows that a failure on the board reaches the host.

#![no_std]
#![no_main]

extern crate alloc;

use core::{
    alloc::{GlobalAlloc, Layout},
    hint::black_box,
    ptr,
};

struct NoMemory;

// SAFETY: it never hands out memory.
unsafe impl GlobalAlloc for NoMemory {
    #[inline(never)]
    unsafe fn alloc(&self, _: Layout) -> *mut u8 {
        black_box(ptr::null_mut())
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[global_allocator]
static ALLOCATOR: NoMemory = NoMemory;

board::entry!(main);

fn main() {
    black_box(black_box(7.0_f64) % black_box(2.0));
    black_box(black_box(7_u128).checked_div(black_box(2)));
    black_box(black_box(7_u64).checked_div(black_box(2)));
    let mut bytes = alloc::vec::Vec::<u8>::new();
    _ = black_box(bytes.try_reserve(black_box(1)));
    black_box(black_box(&bytes)[0]);
}
