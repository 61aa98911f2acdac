//! Export with no allocator, from static storage.

use crate::atomic::{AtomicBool, Ordering};
use core::{fmt, marker::PhantomData, mem::MaybeUninit, ptr::NonNull};

use super::outgoing::Outgoing;
use super::{Abi, Buffer, Export, Managed, offer};
use crate::layout::check_rank_cap;
use crate::view::{Axes, Bools};
use crate::{Error, ErrorKind, Refused};

/// Static room for one export at a time: the struct of ABI `A`, `N` axes, and an owner `O`.
///
/// Get a `&'static mut` to it from `static_cell`, `cortex_m::singleton!` or the like, and
/// [`claim`](Self::claim) it. Its deleter is one atomic store, so it may run in an interrupt.
/// Where no type is written out, `Slot::<_>::new()` picks the versioned ABI.
///
/// ```
/// use dlport::Slot;
///
/// let slot: &'static mut Slot<&'static mut [i8]> = Box::leak(Box::new(Slot::new()));
/// let mut exporter = slot.claim();
///
/// let tensor = exporter.export_buffer(Box::leak(Box::new([0; 6])), &[2, 3])?;
/// assert!(exporter.reclaim().is_none());
/// drop(tensor);
/// assert_eq!(exporter.reclaim().map(|buffer| buffer.len()), Some(6));
/// # Ok::<(), dlport::Error>(())
/// ```
pub struct Slot<O, A, const N: usize> {
    /// Set from an export until its deleter runs.
    lent: AtomicBool,
    managed: MaybeUninit<A>,
    axes: Axes<N>,
    owner: MaybeUninit<O>,
}

// SAFETY: a slot that can still be named has not been claimed, so it holds nothing.
unsafe impl<O, A, const N: usize> Send for Slot<O, A, N> {}
// SAFETY: as for `Send`.
unsafe impl<O, A, const N: usize> Sync for Slot<O, A, N> {}

impl<O, A: Abi, const N: usize> Slot<O, A, N> {
    /// An empty slot.
    pub const fn new() -> Self {
        const { check_rank_cap(N) };
        Self {
            lent: AtomicBool::new(false),
            managed: MaybeUninit::uninit(),
            axes: [[MaybeUninit::uninit(); N]; 2],
            owner: MaybeUninit::uninit(),
        }
    }

    /// Trades the one reference to the slot for the one handle that exports from it.
    pub fn claim(&'static mut self) -> Exporter<O, A, N> {
        Exporter {
            slot: NonNull::from(self),
            held: None,
            invariant: PhantomData,
        }
    }
}

impl<O, A: Abi, const N: usize> Default for Slot<O, A, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<O, A, const N: usize> fmt::Debug for Slot<O, A, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Slot")
    }
}

#[cfg(feature = "defmt")]
impl<O, A, const N: usize> defmt::Format for Slot<O, A, N> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Slot");
    }
}

/// The one handle to a [`Slot`]: it exports an owner, and takes it back when the consumer lets go.
///
/// Dropping the handle while the consumer still has the tensor leaks the owner.
//
// Invariants:
// 1. `slot` is static, and reached only through this handle and its export.
// 2. The slot's owner is initialised and the handle's to take exactly when `held` is some.
// 3. While `lent` is set, the handle touches nothing else in the slot.
pub struct Exporter<O: 'static, A: Abi, const N: usize> {
    slot: NonNull<Slot<O, A, N>>,
    held: Option<Bools>,
    /// The slot stores an `O` for as long as it likes, so `O` must not vary.
    invariant: PhantomData<*mut O>,
}

// SAFETY: the handle owns an `O`, and shares only an atomic flag with the consumer.
unsafe impl<O: Send, A: Abi, const N: usize> Send for Exporter<O, A, N> {}
// SAFETY: a shared reference only loads the flag.
unsafe impl<O, A: Abi, const N: usize> Sync for Exporter<O, A, N> {}

unsafe extern "C" fn release<A: Abi>(managed: *mut A) {
    // SAFETY: a deleter gets its own struct, whose context is the static flag. The store comes
    // last, and publishes the consumer's writes to whoever sees it.
    unsafe { (*A::context(managed).cast::<AtomicBool>()).store(false, Ordering::Release) }
}

impl<O, A: Abi, const N: usize> Exporter<O, A, N> {
    #[inline]
    fn lent(&self) -> &AtomicBool {
        // SAFETY: the slot is static, and this field is only ever shared.
        unsafe { &(*self.slot.as_ptr()).lent }
    }

    /// Whether a consumer still has the tensor.
    #[inline]
    pub fn is_lent(&self) -> bool {
        self.lent().load(Ordering::Acquire)
    }

    /// Takes the owner back, if there is one and its consumer has let go.
    #[inline]
    pub fn reclaim(&mut self) -> Option<O> {
        if self.is_lent() {
            return None;
        }
        let bools = self.held.take()?;
        // SAFETY: the consumer is gone, and the acquiring load saw its writes. `held` was some, so
        // the owner is initialised, and is now none, so it is read once.
        unsafe {
            bools.mend();
            Some((&raw const (*self.slot.as_ptr()).owner).cast::<O>().read())
        }
    }

    /// Exports a static slice or other buffer as a row-major tensor, without copying it.
    ///
    /// # Errors
    /// If the shape passes the rank cap or has another number of elements, or as for
    /// [`export`](Self::export). Take a `&'static mut` back out of the [`Refused`]: `?` loses it.
    #[inline]
    pub fn export_buffer(&mut self, buffer: O, shape: &[usize]) -> Result<Managed<A>, Refused<O>>
    where
        O: Buffer,
    {
        // SAFETY: a buffer's elements last while it is left alone, and `release` only clears the flag.
        unsafe {
            self.export_with(
                buffer,
                |buffer, axes| buffer.elements().describe(shape, axes),
                release::<A>,
            )
        }
    }

    /// Exports the tensor that `owner` offers, and keeps `owner` in the slot.
    ///
    /// # Errors
    /// If the last owner has not been [reclaimed](Self::reclaim), the owner refuses, writable
    /// `bool`s have gaps, or the ABI is legacy and the tensor padded or read-only.
    #[inline]
    pub fn export(&mut self, owner: O) -> Result<Managed<A>, Refused<O>>
    where
        O: Export<N>,
    {
        // SAFETY: an offer lasts while its owner is left alone, and `release` only clears the flag.
        unsafe { self.export_with(owner, offer::ask, release::<A>) }
    }

    /// As [`export`](Self::export), but the deleter drops `owner`, so there is nothing to reclaim
    /// and the slot is free again at once. No `bool`s are mended.
    #[cfg(feature = "loan")]
    #[inline]
    pub(crate) fn export_for_good(&mut self, owner: O) -> Result<Managed<A>, Refused<O>>
    where
        O: Export<N>,
    {
        unsafe extern "C" fn drop_and_release<O, A: Abi, const N: usize>(managed: *mut A) {
            let offset = core::mem::offset_of!(Slot<O, A, N>, lent);
            // SAFETY: the context points to the flag within a static slot. The slot's owner is
            // initialised and is the deleter's to drop, since the handle no longer counts it held.
            unsafe {
                let slot = A::context(managed).byte_sub(offset).cast::<Slot<O, A, N>>();
                let owner = (&raw const (*slot).owner).cast::<O>().read();
                // The slot is free first, so whoever sees the owner go can export again at once.
                release(managed);
                drop(owner);
            }
        }

        // SAFETY: an offer lasts while its owner is left alone. The deleter moves the owner out before
        // it clears the flag, and cannot run before `held` is cleared, since we still have the tensor.
        let managed = unsafe { self.export_with(owner, offer::ask, drop_and_release::<O, A, N>) }?;
        self.held = None;
        Ok(managed)
    }

    /// # Safety
    /// What `ask` describes must last, with the rights that it states, while the owner is left alone.
    /// `deleter` must clear the flag that is its context, and then leave the slot alone.
    #[inline]
    unsafe fn export_with(
        &mut self,
        owner: O,
        ask: impl FnOnce(&mut O, &mut Axes<N>) -> Result<Outgoing, Error>,
        deleter: unsafe extern "C" fn(*mut A),
    ) -> Result<Managed<A>, Refused<O>> {
        if self.held.is_some() || (cfg!(feature = "loan") && self.is_lent()) {
            return Err(Refused::new(ErrorKind::SlotBusy, owner));
        }
        let slot = self.slot.as_ptr();
        // SAFETY: nothing is held or lent, so the slot is ours. The owner is not touched again while
        // `lent` is set, so by the caller's word what `ask` describes lasts until the deleter runs.
        unsafe {
            let home = (&raw mut (*slot).owner).cast::<O>();
            let managed = &raw mut (*slot).managed;
            let (axes, flag) = (&raw mut (*slot).axes, &raw mut (*slot).lent);
            home.write(owner);
            // If `ask` panics, the owner can still be reclaimed.
            self.held = Some(Bools::NONE);
            let published = ask(&mut *home, &mut *axes)
                .and_then(|outgoing| outgoing.publish(&mut *managed, flag.cast(), deleter));
            self.held = published.ok();
            if let Err(error) = published {
                return Err(Refused::new(error, home.read()));
            }
            // Whatever carries the tensor to another thread also orders this store.
            self.lent().store(true, Ordering::Relaxed);
            Ok(Managed::from_non_null(NonNull::new_unchecked(
                managed.cast(),
            )))
        }
    }
}

impl<O, A: Abi, const N: usize> Drop for Exporter<O, A, N> {
    fn drop(&mut self) {
        self.reclaim();
    }
}

impl<O, A: Abi, const N: usize> fmt::Debug for Exporter<O, A, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exporter")
            .field("lent", &self.is_lent())
            .finish_non_exhaustive()
    }
}

#[cfg(feature = "defmt")]
impl<O, A: Abi, const N: usize> defmt::Format for Exporter<O, A, N> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Exporter {{ lent: {}, .. }}", self.is_lent());
    }
}
