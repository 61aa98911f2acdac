//! What an array and its exports share: the description, and whatever keeps the elements live.

use std::{ffi::c_void, sync::Arc};

use dlport::{DType, Device, capped};

use super::claims::Footprint;
use super::owner::{PythonOwner, RustOwner};
use crate::{Tensor, TensorLayout, tensor::Rights};

/// What Python may be given of the memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Access {
    Writable,
    /// Writable, but a copy that the producer made for this import.
    Copied,
    /// Only with the flag that says so.
    ReadOnly,
    /// Read-only where the ABI can say so, and unmarked where it cannot.
    Unmarked,
    /// Nothing, because Rust relies on its not changing.
    Withheld,
}

pub(super) enum Keeper {
    Python(PythonOwner),
    Rust { _owner: RustOwner<Box<Tensor>> },
}

/// A layout of any rank cap, so that an ordinary import does not pay for 64 axes.
pub(super) trait Axes: Send + Sync {
    fn shape(&self) -> &[usize];
    fn strides(&self) -> &[i64];
    fn widened(&self) -> TensorLayout;
}

impl<const N: usize> Axes for capped::Layout<N> {
    fn shape(&self) -> &[usize] {
        self.shape()
    }

    fn strides(&self) -> &[i64] {
        self.strides()
    }

    fn widened(&self) -> TensorLayout {
        self.with_rank_cap().expect("no cap is higher")
    }
}

// Invariant: the pointer, device and layout make a valid view, whose elements `keeper` keeps live
// until Python resizes them. Unlike a `Tensor`'s, Python may write them at any time.
pub(super) struct Memory<L: ?Sized = dyn Axes> {
    pub(super) base_ptr: *mut c_void,
    pub(super) first: *mut c_void,
    pub(super) device: Device,
    pub(super) dtype: DType,
    /// The number of elements if they are contiguous, and 0 if not.
    pub(super) dense_len: usize,
    pub(super) access: Access,
    pub(super) footprint: Footprint,
    pub(super) keeper: Keeper,
    pub(super) layout: L,
}

// SAFETY: every field but the two pointers is `Send`. Those name memory that is tied to no thread,
// and each access through them is an `unsafe` call with an argument of its own.
unsafe impl Send for Memory {}
// SAFETY: every field but the pointers is `Sync`, and a reference can only copy those.
unsafe impl Sync for Memory {}

impl Memory {
    /// # Safety
    /// The invariant must hold, and `access` must be true.
    #[inline]
    pub(super) unsafe fn new<const N: usize>(
        base_ptr: *mut c_void,
        device: Device,
        layout: &capped::Layout<N>,
        access: Access,
        keeper: Keeper,
    ) -> Arc<Self> {
        // Allocating first spares a copy from the stack, which stalls on the stores just before it.
        let mut memory = Arc::<Memory<capped::Layout<N>>>::new_uninit();
        let room = Arc::get_mut(&mut memory).expect("it is new");
        room.write(Memory {
            base_ptr,
            first: base_ptr.wrapping_byte_offset(layout.byte_offset()),
            device,
            dtype: layout.dtype(),
            dense_len: if layout.is_contiguous() {
                layout.len()
            } else {
                0
            },
            access,
            footprint: Footprint::new(base_ptr.addr(), device, layout),
            keeper,
            layout: layout.clone(),
        });
        // SAFETY: it has just been written.
        unsafe { memory.assume_init() }
    }

    /// A read-only tensor over the memory, which also keeps `extra`.
    ///
    /// # Safety
    /// Python must not write or resize the elements while the tensor is used to read them.
    pub(super) unsafe fn tensor(self: &Arc<Self>, extra: impl Send + Sync + 'static) -> Tensor {
        let (storage, layout) = (Arc::new((extra, self.clone())), self.layout.widened());
        // SAFETY: the storage keeps the elements live, and the caller keeps them unchanged.
        unsafe {
            Tensor::from_storage(
                storage,
                self.base_ptr,
                self.device,
                &layout,
                Rights::ReadOnly,
            )
        }
    }
}
