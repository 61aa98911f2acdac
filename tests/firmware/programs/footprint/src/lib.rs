//! The work that `cargo xtask size` measures, and the frame that each of its programs shares.

#![no_std]

use core::hint::black_box;

use dlport::{
    DEFAULT_RANK_CAP, Element, Error, Versioned,
    abi::DLManagedTensorVersioned,
    capped::{Imported, Slot},
};

/// A tensor on its way in or out.
pub type Tensor = *mut DLManagedTensorVersioned;

type Output<T> = &'static mut [T];

/// What a call of [`exchange`] works on.
pub struct Job<T: 'static, const N: usize = DEFAULT_RANK_CAP> {
    pub input: Tensor,
    pub slot: &'static mut Slot<Output<T>, DLManagedTensorVersioned, N>,
    pub buffer: Output<T>,
    pub shape: &'static [usize],
}

/// Imports and validates the input, reads it through a typed view into the buffer, and exports that
/// from the slot. Gives 0 or an error number.
///
/// # Safety
/// The input is as for `Imported::from_raw`.
#[inline(never)]
pub unsafe fn exchange<T: Element, const N: usize>(job: Job<T, N>, output: &mut Tensor) -> i32 {
    // SAFETY: the caller's promise.
    match unsafe { read::<T, N>(job.input, job.buffer) }.and_then(|()| export(job)) {
        Ok(tensor) => {
            *output = tensor.into_raw();
            0
        }
        Err(error) => error.code(),
    }
}

/// # Safety
/// As for `Imported::from_raw`.
unsafe fn read<T: Element, const N: usize>(input: Tensor, buffer: &mut [T]) -> Result<(), Error> {
    // SAFETY: the caller hands the input over.
    let input = unsafe { Imported::<N>::from_raw(input) }?;
    let mut room = buffer.iter_mut();
    for from in &input.view::<T>()? {
        let Some(to) = room.next() else { break };
        *to = *from;
    }
    Ok(())
}

fn export<T: Element, const N: usize>(job: Job<T, N>) -> Result<Versioned, Error> {
    Ok(job.slot.claim().export_buffer(job.buffer, job.shape)?)
}

/// Links `work` as a function that unknown code calls, so the optimiser knows none of its inputs.
pub fn link<Input>(work: unsafe fn(Input, &mut Tensor) -> i32) {
    black_box(work);
}
