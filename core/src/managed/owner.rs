//! Owners that call a managed tensor's deleter exactly once.

use core::{fmt, mem::ManuallyDrop, ptr::NonNull};

use super::Abi;
use crate::abi::{DLPackVersion, DLTensor};
use crate::{Error, ErrorKind, Flags, Legacy, Versioned};

/// Owns a managed tensor of either ABI, without judging it. Dropping it calls the deleter.
///
/// It is what an export gives, and it can forward a tensor that this crate could not validate.
///
/// ```
/// use dlport::{Imported, Versioned};
///
/// let exported = Versioned::export_buffer(vec![1.0f32, 2.0, 3.0, 4.0], &[2, 2])?;
/// let pointer = exported.into_raw();
///
/// // SAFETY: the pointer is a live export, and nothing else will delete it.
/// let received = unsafe { Versioned::from_raw(pointer) }?;
/// assert_eq!(received.version().map(|version| version.major), Some(1));
/// assert_eq!(Imported::try_from(received)?.as_slice::<f32>()?, [1.0, 2.0, 3.0, 4.0]);
/// # Ok::<(), dlport::Error>(())
/// ```
//
// Invariant: the terms of `from_raw` hold for the pointer.
#[must_use = "dropping it deletes the tensor"]
#[repr(transparent)]
pub struct Managed<A: Abi>(NonNull<A>);

// SAFETY: the deleter may run on any thread, and the struct is ours alone.
unsafe impl<A: Abi> Send for Managed<A> {}
// SAFETY: a shared reference only reads the struct, which nobody writes.
unsafe impl<A: Abi> Sync for Managed<A> {}

impl<A: Abi> Managed<A> {
    /// Takes over a managed tensor. Nothing is read yet.
    ///
    /// # Errors
    /// If the pointer is NULL.
    ///
    /// # Safety
    /// Until the deleter is called:
    /// - The struct is live, aligned, not written by others, and ours to delete on any thread. The
    ///   deleter's code stays loaded, and does not unwind.
    /// - Its `shape` and `strides` are NULL or as long as `ndim` says, and are not written during
    ///   validation. An `ndim` that is negative or above 64 promises nothing.
    /// - If the description is valid, its elements are live and initialised, within one allocation,
    ///   and may be used on any thread. Nobody else writes them while a view, a slice or another
    ///   export of them exists.
    /// - Its flags are true. With `IS_COPIED`, nobody else uses the elements; unless they are also
    ///   `READ_ONLY`, they are writable and any bytes may be left in them, in `bool`s too.
    #[inline]
    pub unsafe fn from_raw(tensor: *mut A) -> Result<Self, Error> {
        NonNull::new(tensor)
            .map(Self)
            .ok_or(ErrorKind::NullTensor.into())
    }

    /// # Safety
    /// As for [`from_raw`](Self::from_raw).
    #[inline]
    pub(crate) const unsafe fn from_non_null(tensor: NonNull<A>) -> Self {
        Self(tensor)
    }

    /// Hands the tensor over. Whoever gets the pointer must call its deleter once.
    #[inline]
    #[must_use = "the tensor leaks unless its deleter is called"]
    pub fn into_raw(self) -> *mut A {
        ManuallyDrop::new(self).as_ptr()
    }

    /// The pointer, which stays ours.
    #[inline]
    pub const fn as_ptr(&self) -> *mut A {
        self.0.as_ptr()
    }

    /// The producer's version, which the legacy ABI does not give.
    pub fn version(&self) -> Option<DLPackVersion> {
        // SAFETY: the struct is live.
        unsafe { A::version(self.as_ptr()) }
    }

    /// The producer's flags. The legacy ABI has none.
    ///
    /// # Errors
    /// If the struct is of another major version.
    pub fn flags(&self) -> Result<Flags, Error> {
        Ok(self.open()?.1)
    }

    #[inline]
    pub(super) fn open(&self) -> Result<(*const DLTensor, Flags), Error> {
        // SAFETY: the struct is live.
        unsafe { A::open(self.as_ptr()) }
    }
}

impl<A: Abi> Drop for Managed<A> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the struct is live and ours to delete, and this is its last use.
        unsafe {
            if let Some(deleter) = A::deleter(self.as_ptr()) {
                deleter(self.as_ptr());
            }
        }
    }
}

impl<A: Abi> fmt::Debug for Managed<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Managed")
            .field("version", &self.version())
            .finish_non_exhaustive()
    }
}

#[cfg(feature = "defmt")]
impl<A: Abi> defmt::Format for Managed<A> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Managed {{ version: {}, .. }}", self.version());
    }
}

/// Keeps an imported tensor's memory alive, and calls its deleter when dropped.
#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use = "dropping it deletes the tensor"]
pub struct Owner(Either);

#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
enum Either {
    Versioned(Versioned),
    Legacy(Legacy),
}

impl Owner {
    #[inline]
    pub(super) fn versioned(managed: Versioned) -> Self {
        Self(Either::Versioned(managed))
    }

    #[inline]
    pub(super) fn legacy(managed: Legacy) -> Self {
        Self(Either::Legacy(managed))
    }

    /// The producer's version, which the legacy ABI does not give.
    pub fn version(&self) -> Option<DLPackVersion> {
        match &self.0 {
            Either::Versioned(managed) => managed.version(),
            Either::Legacy(managed) => managed.version(),
        }
    }
}
