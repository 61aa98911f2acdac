//! The Rust side of `exchange.c`. Each function returns an error's number, or 0.

#![allow(
    clippy::missing_safety_doc,
    reason = "each takes live DLPack pointers from exchange.c"
)]

use dlport::abi::{DLManagedTensor, DLManagedTensorVersioned, DLTensor};
use dlport::{Abi, Error, Imported, Managed, RawView, RawViewMut, View};

fn status(run: impl FnOnce() -> Result<(), Error>) -> i32 {
    run().map_or_else(|error| error.code(), |()| 0)
}

fn ramp<A: Abi>() -> *mut A {
    let elements = vec![1i32, 2, 3, 4, 5, 6];
    Managed::export_buffer(elements, &[2, 3])
        .expect("a valid shape")
        .into_raw()
}

/// Reads the elements as the digits of a number, which shows their order.
unsafe fn digits<A: Abi>(tensor: *mut A, out: &mut i32) -> i32 {
    status(|| {
        // SAFETY: C hands over a live tensor.
        let tensor = unsafe { Imported::from_raw(tensor) }?;
        *out = tensor
            .view::<i32>()?
            .iter()
            .fold(0, |number, digit| number * 10 + digit);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rust_ramp_versioned() -> *mut DLManagedTensorVersioned {
    ramp()
}

#[unsafe(no_mangle)]
extern "C" fn rust_ramp_legacy() -> *mut DLManagedTensor {
    ramp()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rust_digits_versioned(
    tensor: *mut DLManagedTensorVersioned,
    out: &mut i32,
) -> i32 {
    // SAFETY: C hands over a live tensor.
    unsafe { digits(tensor, out) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rust_digits_legacy(tensor: *mut DLManagedTensor, out: &mut i32) -> i32 {
    // SAFETY: C hands over a live tensor.
    unsafe { digits(tensor, out) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rust_copy(to: *const DLTensor, from: *const DLTensor) -> i32 {
    // SAFETY: C lends two separate tensors for this call.
    status(|| unsafe { RawViewMut::from_dl_tensor(to)?.copy_from(&RawView::from_dl_tensor(from)?) })
}

#[unsafe(no_mangle)]
extern "C" fn rust_lend_reversed(borrower: extern "C" fn(&DLTensor)) -> i32 {
    status(|| {
        View::from_slice(&[1, 2, 3, 4, 5, 6], &[2, 3])?
            .flip(1)?
            .with_dl_tensor(|tensor| borrower(tensor))
    })
}
