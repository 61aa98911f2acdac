//! Runs `exchange` on a Cortex-M board over painted stack, and prints how many bytes it used.

#![no_std]
#![no_main]

use core::{arch::asm, hint::black_box, ptr};

use dlport::{
    DEFAULT_RANK_CAP, DType, Device, Slot,
    abi::{DLManagedTensorVersioned, DLPackVersion, DLTensor},
};
use footprint::{Job, Tensor, exchange};

const PAINT: u32 = 0xC0DE_57AC;
const PAINTED_BYTES: usize = 4096;

board::entry!(main);

// The tensors are made and read by hand: more calls to dlport would change what it inlines.
fn main() {
    let (mut elements, mut shape) = ([1_i16, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 1, 2, 3]);
    let mut input = DLManagedTensorVersioned {
        version: DLPackVersion::CURRENT,
        manager_ctx: ptr::null_mut(),
        deleter: None,
        flags: 0,
        dl_tensor: DLTensor {
            data: elements.as_mut_ptr().cast(),
            device: Device::CPU.into(),
            ndim: 8,
            dtype: DType::I16.into(),
            shape: shape.as_mut_ptr(),
            strides: ptr::null_mut(),
            byte_offset: 0,
        },
    };
    let job = Job {
        input: &raw mut input,
        slot: board::singleton!(Slot<&mut [i16]> = Slot::new()),
        buffer: board::singleton!([i16; 6] = [0; 6]),
        shape: &[3, 2],
    };
    let mut output = ptr::null_mut();
    // SAFETY: the input outlives the call, and describes its elements truly.
    let (status, used) = unsafe { measure(job, &mut output) };
    assert_eq!(status, 0);
    // SAFETY: `exchange` succeeded, so the output is a live export of the buffer.
    let exported = unsafe { *(*output).dl_tensor.data.cast::<[i16; 6]>() };
    assert_eq!(exported, elements);
    assert!(0 < used && used < PAINTED_BYTES);
    board::println!("{used}");
}

/// # Safety
/// As for `exchange`.
#[inline(never)]
unsafe fn measure(job: Job<i16>, output: &mut Tensor) -> (i32, usize) {
    let work: unsafe fn(_, &mut _) -> _ = black_box(exchange::<i16, DEFAULT_RANK_CAP>);
    let (top, lowest_used): (usize, usize);
    // SAFETY: the words below the stack pointer are RAM that nothing uses, as no interrupt is on.
    unsafe {
        asm!(
            "mov {top}, sp",
            "sub {word}, {top}, {depth}",
            "2: str {paint}, [{word}], #4",
            "cmp {word}, {top}",
            "bne 2b",
            top = out(reg) top,
            word = out(reg) _,
            depth = in(reg) PAINTED_BYTES,
            paint = in(reg) PAINT,
        );
    }
    // SAFETY: the caller's promise.
    let status = unsafe { work(job, output) };
    // SAFETY: it reads the painted words, upwards, and the call has changed at least one.
    unsafe {
        asm!(
            "2: ldr {found}, [{word}, #4]!",
            "cmp {found}, {paint}",
            "beq 2b",
            word = inout(reg) top - PAINTED_BYTES - 4 => lowest_used,
            found = out(reg) _,
            paint = in(reg) PAINT,
        );
    }
    (status, top - lowest_used)
}
