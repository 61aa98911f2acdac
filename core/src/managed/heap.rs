//! Export in one allocation, which holds the struct, the owner, and the shape and strides.

use alloc::alloc::{Layout as Allocation, alloc, dealloc};
use core::{ffi::c_void, mem, ptr::NonNull};

use super::abi::outgoing_flags;
use super::{Abi, Buffer, Export, Managed, Offer};
use crate::layout::Layout;
use crate::view::{Bools, describe};
use crate::{DEFAULT_RANK_CAP, Device, Error, ErrorKind, Flags, Refused};

#[repr(C)]
struct Block<A, O> {
    managed: A,
    bools: Bools,
    allocated: usize,
    owner: O,
    /// The allocation goes on past the struct, with two numbers an axis.
    axes: [i64; 0],
}

/// Owns a block in which everything but `managed` and `axes` is initialised.
struct BlockBox<A, O>(NonNull<Block<A, O>>);

impl<A: Abi, O> BlockBox<A, O> {
    #[inline]
    fn new(owner: O, rank: usize) -> Result<Self, Refused<O>> {
        let bytes = rank
            .saturating_mul(size_of::<[i64; 2]>())
            .saturating_add(size_of::<Block<A, O>>());
        let allocation = Allocation::from_size_align(bytes, align_of::<Block<A, O>>()).ok();
        // SAFETY: the size is not 0, since it includes the struct.
        let Some(block) =
            allocation.and_then(|allocation| NonNull::new(unsafe { alloc(allocation) }))
        else {
            return Err(Refused::new(ErrorKind::OutOfMemory { bytes }, owner));
        };
        let block = block.cast::<Block<A, O>>();
        // SAFETY: the allocation is fresh, and large and aligned enough for a block.
        unsafe {
            (&raw mut (*block.as_ptr()).bools).write(Bools::NONE);
            (&raw mut (*block.as_ptr()).allocated).write(bytes);
            (&raw mut (*block.as_ptr()).owner).write(owner);
        }
        Ok(Self(block))
    }

    #[inline]
    fn axes(&self) -> *mut i64 {
        self.0
            .as_ptr()
            .wrapping_byte_add(mem::offset_of!(Block<A, O>, axes))
            .cast()
    }

    /// # Safety
    /// `managed` must describe memory that the owner keeps as [`Managed::from_raw`] requires, with
    /// this block as its context and [`delete`] as its deleter. The owner must be `Send + 'static`.
    #[inline]
    unsafe fn into_managed(self) -> Managed<A> {
        // SAFETY: the caller's promise; the struct is the first field, and now owns the block.
        unsafe { Managed::from_non_null(mem::ManuallyDrop::new(self).0.cast()) }
    }

    fn into_owner(self) -> O {
        // SAFETY: the owner is initialised, and the block is then freed without dropping it.
        unsafe {
            let block = mem::ManuallyDrop::new(self).0;
            let owner = (&raw const (*block.as_ptr()).owner).read();
            drop(Free(block));
            owner
        }
    }
}

impl<A, O> Drop for BlockBox<A, O> {
    #[inline]
    fn drop(&mut self) {
        let _free = Free(self.0);
        // SAFETY: both fields are initialised, and no consumer is left. The `bool`s are the owner's
        // own, and are mended before its `Drop` can read them.
        unsafe {
            (*self.0.as_ptr()).bools.mend();
            (&raw mut (*self.0.as_ptr()).owner).drop_in_place();
        }
    }
}

/// Frees a block whose owner is gone, even if dropping the owner panicked.
struct Free<A, O>(NonNull<Block<A, O>>);

impl<A, O> Drop for Free<A, O> {
    #[inline]
    fn drop(&mut self) {
        let block = self.0.as_ptr();
        // SAFETY: this is the size and alignment that the block was allocated with.
        unsafe {
            let allocation = Allocation::from_size_align_unchecked(
                (*block).allocated,
                align_of::<Block<A, O>>(),
            );
            dealloc(block.cast(), allocation);
        }
    }
}

unsafe extern "C" fn delete<A: Abi, O>(managed: *mut A) {
    // SAFETY: a deleter is called once, with its own struct, whose context is the block.
    drop(BlockBox::<A, O>(unsafe {
        NonNull::new_unchecked(A::context(managed).cast())
    }));
}

impl<A: Abi> Managed<A> {
    /// Exports a `Vec`, `Box`, `Arc` or static slice as a row-major tensor, without copying it.
    ///
    /// # Errors
    /// If the shape has more than [`DEFAULT_RANK_CAP`] axes or another number of elements, or as
    /// for [`export`](Self::export).
    pub fn export_buffer<B: Buffer>(buffer: B, shape: &[usize]) -> Result<Self, Refused<B>> {
        let rank = shape.len().min(DEFAULT_RANK_CAP);
        // SAFETY: a buffer's offer has the rank of `shape`, and is refused above the cap.
        unsafe {
            Self::export_with::<B, DEFAULT_RANK_CAP>(buffer, rank, |buffer| buffer.offer_as(shape))
        }
    }

    /// Exports the tensor that `owner` offers. The deleter drops `owner`.
    ///
    /// # Errors
    /// If the owner or the allocator refuses, writable `bool`s have gaps, or the ABI is legacy and
    /// the tensor padded or read-only. See [`IgnoreReadOnly`](crate::IgnoreReadOnly).
    pub fn export<O: Export<N>, const N: usize>(owner: O) -> Result<Self, Refused<O>> {
        // SAFETY: no offer passes its rank cap.
        unsafe { Self::export_with(owner, N, O::offer) }
    }

    /// # Safety
    /// The offer must have at most `rank` axes.
    #[inline]
    unsafe fn export_with<O: Send + 'static, const N: usize>(
        owner: O,
        rank: usize,
        ask: impl FnOnce(&mut O) -> Result<Offer<'_, N>, Error>,
    ) -> Result<Self, Refused<O>> {
        let boxed = BlockBox::<A, O>::new(owner, rank)?;
        let block = boxed.0.as_ptr();
        // SAFETY: the owner is initialised, and the block has room for the struct and the axes. The
        // offer borrows the owner, which nothing touches again until the deleter drops it, so the
        // view's rights last that long.
        unsafe {
            let published = ask(&mut (*block).owner).and_then(|offer| {
                offer.publish(block.cast(), boxed.axes(), block.cast(), delete::<A, O>)
            });
            match published {
                Ok(bools) => (&raw mut (*block).bools).write(bools),
                Err(error) => return Err(Refused::new(error, boxed.into_owner())),
            }
            Ok(boxed.into_managed())
        }
    }

    /// Exports memory that `owner` keeps alive: the inverse of
    /// [`Imported::into_parts`](crate::capped::Imported::into_parts).
    ///
    /// The flags are the caller's, except that padding follows the dtype.
    ///
    /// # Errors
    /// If the allocator refuses, or the ABI is legacy and the tensor padded or read-only.
    ///
    /// # Safety
    /// Wherever `owner` is moved, and until it is dropped, the elements that `layout` addresses from
    /// `data` must meet the terms of [`from_raw`](Self::from_raw), and the flags must be true. A
    /// consumer may leave any bytes in a writable tensor.
    #[inline]
    pub unsafe fn from_parts<O: Send + 'static, const N: usize>(
        layout: &Layout<N>,
        data: *mut c_void,
        owner: O,
        device: Device,
        flags: Flags,
    ) -> Result<Self, Refused<O>> {
        let flags = match outgoing_flags::<A>(flags, layout.dtype()) {
            Ok(flags) => flags,
            Err(error) => return Err(Refused::new(error, owner)),
        };
        let boxed = BlockBox::<A, O>::new(owner, layout.rank())?;
        let block = boxed.0.as_ptr();
        // SAFETY: the block has room for the struct and this rank. The caller vouches for the rest.
        unsafe {
            let tensor = describe(data.cast(), device, layout, boxed.axes());
            block
                .cast::<A>()
                .write(A::new(tensor, flags, block.cast(), delete::<A, O>));
            Ok(boxed.into_managed())
        }
    }
}
