//! A tensor as the lender keeps it.

use std::ops::Range;
use std::ptr::{self, NonNull};

use dlport::{Device, Expect, loan::Lend};

use super::pool::Allocation;
use crate::{Tensor, TensorLayout};

/// A handle, which keeps the tensor's storage taken and every other handle from being the sole one.
pub(super) struct Loaned {
    /// Boxed, since the lender's table has hundreds of places.
    pub(super) tensor: Box<Tensor>,
    is_output: bool,
}

impl Loaned {
    /// `tensor` must have passed [`check_lendable`].
    pub(super) fn new(tensor: Tensor, is_output: bool) -> Self {
        let tensor = Box::new(tensor);
        Self { tensor, is_output }
    }

    pub(super) fn into_output(self) -> Option<Tensor> {
        self.is_output.then_some(*self.tensor)
    }
}

// SAFETY: by `check_lendable` the block is the tensor's whole storage or exactly its elements, so it
// is live and initialised while this handle is. Another handle cannot write while this one exists,
// and if this is the sole one there is no other to read. Typed views check `bool`s each time.
unsafe impl Lend for Loaned {
    fn memory(&self) -> NonNull<[u8]> {
        block_of(&self.tensor)
    }

    fn is_exclusive(&mut self) -> bool {
        self.tensor.check_exclusive().is_ok()
    }
}

/// A tensor that went out through DLPack and came back is in a region but has other storage. Only
/// its elements are known to be its own, so it must have no gaps.
pub(super) fn check_lendable(tensor: &Tensor) -> Result<(), dlport::Error> {
    if tensor.storage::<Allocation>().is_some() {
        return Ok(());
    }
    (tensor.raw_view()).check(&Expect::new().device(Device::CPU).contiguous())
}

/// The borrower gets a mutable view on the same terms as this side does.
pub(super) fn check_writable(tensor: &mut Tensor) -> Result<(), dlport::Error> {
    let refusal = tensor.raw_view_mut().err().and_then(|error| error.kind());
    refusal.map_or(Ok(()), |kind| Err(kind.into()))
}

/// The bytes that lending `tensor` may cover.
fn block_of(tensor: &Tensor) -> NonNull<[u8]> {
    if let Some(allocation) = tensor.storage::<Allocation>() {
        return allocation.memory();
    }
    let (start, len) = (tensor.as_ptr(), tensor.layout().byte_len());
    let elements = NonNull::new(ptr::slice_from_raw_parts_mut(start as *mut u8, len));
    elements.unwrap_or(NonNull::from(&[]))
}

/// Where the tensor's block lies.
pub(super) fn addresses(tensor: &Tensor) -> Range<usize> {
    let block = block_of(tensor);
    block.addr().get()..block.addr().get() + block.len()
}

/// The layout of a tensor that can be lent, counted from the start of its block.
pub(super) fn layout_in_block(tensor: &Tensor) -> Result<TensorLayout, dlport::Error> {
    check_lendable(tensor)?;
    layout_from(tensor, addresses(tensor).start)
}

/// The layout counted from the start of `block`, if all of the tensor lies in it.
pub(super) fn layout_within(tensor: &Tensor, block: &Range<usize>) -> Option<TensorLayout> {
    if tensor.device() != Device::CPU || !block.contains(&tensor.as_ptr().addr()) {
        return None;
    }
    let layout = layout_from(tensor, block.start).ok()?;
    layout.check_fits(block.len()).is_ok().then_some(layout)
}

fn layout_from(tensor: &Tensor, start: usize) -> Result<TensorLayout, dlport::Error> {
    let offset = tensor.as_ptr().addr().wrapping_sub(start) as isize;
    tensor.layout().with_byte_offset(offset)
}
