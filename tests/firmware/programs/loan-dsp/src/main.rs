//! A Hexagon borrower that runs a quantised convolution on lent tensors.
//!
//! The file `memory` stands for shared RAM, and the standard streams for a serial link.

#![no_std]
#![no_main]

mod convolve;

use core::{mem, num::NonZeroU64};

use board::linux::File;
use dlport::loan::{Borrower, Call, Coherent, Region, Status, Table, frame};

/// The shared RAM starts with a count of boots, and region 0 is all but its first page.
const MEMORY_LEN: usize = 16 << 20;
const REGION_START: usize = 4096;
const LINK: u32 = 1;
const MESSAGE_LEN: usize = 496;
const UNKNOWN_OPERATION: Status = Status::new(-1, 0);

board::entry!(main);

fn main() {
    let memory = File::open(c"memory").and_then(|file| file.map_shared(MEMORY_LEN));
    let memory = memory.expect("the file `memory` can be mapped");
    // SAFETY: the mapping is aligned, and nothing else uses its first page.
    let boots = unsafe { memory.cast::<u64>().as_mut() };
    *boots += 1;
    let epoch = NonZeroU64::new(*boots).expect("the count does not wrap");

    let mut table = Table::new();
    let mut borrower: Borrower<_> = Borrower::new(LINK, epoch, MESSAGE_LEN, &mut table);
    // SAFETY: the mapping is never undone. The host maps the same bytes as region 0 and keeps to
    // the loans, epochs rise, and QEMU has no caches.
    unsafe {
        let (start, len) = (memory.add(REGION_START), MEMORY_LEN - REGION_START);
        let region = Region::from_raw(0, start, len, Coherent);
        borrower.add_region(region).expect("the table is empty");
    }

    let mut decoder = frame::Decoder::<MESSAGE_LEN>::new();
    let mut byte = [0];
    loop {
        while let Some(message) = borrower.poll().expect("no hook fails") {
            let mut line = [0; frame::max_encoded_len(MESSAGE_LEN)];
            let line = frame::encode(&message, &mut line).expect("any message fits");
            board::print_bytes(line);
        }
        if File::STDIN.read(&mut byte) != Ok(1) {
            return;
        }
        if let Ok(Some(message)) = decoder.push(byte[0])
            && let Ok(Some(call)) = borrower.receive(message)
        {
            serve(call);
        }
    }
}

fn serve(mut call: Call) {
    match call.note() {
        b"convolve" => {
            let result = convolve::run(&mut call, usize::MAX);
            call.reply(result);
        }
        // As an accelerator that hangs would: one row is written, and no reply ever comes.
        b"stall" => {
            convolve::run(&mut call, 1).expect("the arguments are good");
            mem::forget(call);
        }
        _ => call.reply(UNKNOWN_OPERATION),
    }
}
