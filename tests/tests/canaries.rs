//! Deliberate faults, with which `cargo xtask sanitize` shows that each sanitizer is at work.

use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};
use std::{hint::black_box, mem, thread};

#[test]
#[ignore = "a deliberate fault"]
fn leak() {
    // Several, since a stale register can keep one reachable.
    for _ in 0..8 {
        mem::forget(black_box(Box::new(0_u64)));
    }
}

#[test]
#[ignore = "a deliberate fault"]
fn overflow() {
    let bytes = black_box(vec![0_u8; 3]);
    // SAFETY: none. The sanitizer ends the process before the read.
    black_box(unsafe { *bytes.as_ptr().add(bytes.len()) });
}

#[test]
#[ignore = "a deliberate fault"]
fn race() {
    let mut word = 0_u64;
    let (address, written) = (AtomicPtr::new(&raw mut word), AtomicBool::new(false));
    // SAFETY: none. The relaxed flag does not order the two writes, which the sanitizer reports.
    let write = || unsafe { *address.load(Relaxed) += 1 };
    thread::scope(|scope| {
        // Dropping the handle of a thread that has ended would order them.
        let _worker = scope.spawn(|| {
            write();
            written.store(true, Relaxed);
        });
        while !written.load(Relaxed) {
            thread::yield_now();
        }
        write();
    });
}
