//! How an owner says what to export.

use core::{ffi::c_void, fmt, marker::PhantomData};

use super::abi::{Abi, outgoing_flags};
use crate::view::{Bools, Place, View, ViewMut, describe, is_bool};
use crate::{DEFAULT_RANK_CAP, Element, Error, Flags};

/// A type that owns a tensor, and can hand it over.
///
/// The consumer may call the deleter at any time on any thread, which drops the owner there. A
/// panic in that drop aborts the process.
///
/// ```
/// use dlport::{Error, Export, Offer, Versioned, ViewMut};
///
/// struct Tile([[u8; 4]; 2]);
///
/// impl Export for Tile {
///     fn offer(&mut self) -> Result<Offer<'_>, Error> {
///         Ok(ViewMut::from_slice(self.0.as_flattened_mut(), &[2, 4])?.into())
///     }
/// }
///
/// let exported = Versioned::export(Tile([[0; 4]; 2]))?;
/// # Ok::<(), Error>(())
/// ```
pub trait Export<const N: usize = DEFAULT_RANK_CAP>: Send + 'static {
    /// Views the tensor. It is called once, when `self` is at its final address, and `self` is then
    /// left alone until the consumer lets go.
    ///
    /// # Errors
    /// An error ends the export, and the owner is handed back with it.
    fn offer(&mut self) -> Result<Offer<'_, N>, Error>;
}

/// The view to export: read-only from a [`View`], writable from a [`ViewMut`].
///
/// Writable `bool`s must have no gaps between them. When they come back, a byte above 1 becomes
/// `true`.
//
// Invariant: for `'a`, `place` has the rights of the view that it came from. Those are exclusive
// unless `flags` has `READ_ONLY`.
pub struct Offer<'a, const N: usize = DEFAULT_RANK_CAP> {
    place: Place<N>,
    /// The low byte of [`Flags`], which spares the stack a 64-bit field.
    flags: u8,
    holds_bools: bool,
    ignore_read_only: bool,
    borrow: PhantomData<&'a ()>,
}

impl<'a, T, const N: usize> From<View<'a, T, N>> for Offer<'a, N> {
    #[inline]
    fn from(view: View<'a, T, N>) -> Self {
        Self::new(view.into_place(), Flags::READ_ONLY, false)
    }
}

impl<'a, T, const N: usize> From<ViewMut<'a, T, N>> for Offer<'a, N> {
    #[inline]
    fn from(view: ViewMut<'a, T, N>) -> Self {
        let holds_bools = view.holds_bools();
        Self::new(view.into_place(), Flags::empty(), holds_bools)
    }
}

impl<'a, const N: usize> Offer<'a, N> {
    #[inline]
    const fn new(place: Place<N>, flags: Flags, holds_bools: bool) -> Self {
        Self {
            place,
            flags: flags.bits() as u8,
            holds_bools,
            ignore_read_only: false,
            borrow: PhantomData,
        }
    }

    /// The offer of `View::from_slice`, built in place to spare the stack two copies.
    #[inline]
    pub(super) fn of_slice<T: Element>(elements: &'a [T], shape: &[usize]) -> Result<Self, Error> {
        let mut offer = Self::new(Place::blank(), Flags::READ_ONLY, false);
        (offer.place).cover(elements.as_ptr().cast_mut(), elements.len(), shape)?;
        Ok(offer)
    }

    /// The same for `ViewMut::from_slice`.
    #[inline]
    pub(super) fn of_mut_slice<T: Element>(
        elements: &'a mut [T],
        shape: &[usize],
    ) -> Result<Self, Error> {
        let mut offer = Self::new(Place::blank(), Flags::empty(), is_bool::<T>());
        (offer.place).cover(elements.as_mut_ptr(), elements.len(), shape)?;
        Ok(offer)
    }

    /// Offers a copy that was made for the consumer, who may then write it without `unsafe`.
    pub fn copied<T>(view: ViewMut<'a, T, N>) -> Self {
        Self {
            flags: Flags::IS_COPIED.bits() as u8,
            ..view.into()
        }
    }

    #[inline]
    pub(super) fn ignoring_read_only(self) -> Self {
        Self {
            ignore_read_only: true,
            ..self
        }
    }

    /// Writes the struct and its axes, and gives the bytes to mend when the consumer lets go.
    ///
    /// # Safety
    /// `target` must be valid for a write, and `axes` for writes of twice the rank.
    #[inline]
    pub(super) unsafe fn publish<A: Abi>(
        &self,
        target: *mut A,
        axes: *mut i64,
        context: *mut c_void,
        deleter: unsafe extern "C" fn(*mut A),
    ) -> Result<Bools, Error> {
        let Place {
            data,
            device,
            ref layout,
        } = self.place;
        let flags = if self.ignore_read_only && !A::HAS_FLAGS {
            Flags::empty()
        } else {
            Flags::from_bits_retain(self.flags.into())
        };
        let flags = outgoing_flags::<A>(flags, layout.dtype())?;
        let bools = if self.holds_bools {
            Bools::of(&self.place)?
        } else {
            Bools::NONE
        };
        // SAFETY: the caller provides the room.
        unsafe {
            target.write(A::new(
                describe(data, device, layout, axes),
                flags,
                context,
                deleter,
            ))
        };
        Ok(bools)
    }
}

impl<const N: usize> fmt::Debug for Offer<'_, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.debug("Offer", f)
    }
}

#[cfg(feature = "defmt")]
impl<const N: usize> defmt::Format for Offer<'_, N> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Offer {}", self.place);
    }
}

/// Lets shared data go out through the legacy ABI, which cannot mark it read-only.
///
/// Whoever passes the pointer on must know that the consumer will not write through it.
///
/// ```
/// use dlport::{IgnoreReadOnly, Legacy};
///
/// static WEIGHTS: [i8; 4] = [1, 2, 3, 4];
///
/// assert!(Legacy::export_buffer(&WEIGHTS, &[4]).is_err());
/// assert!(Legacy::export_buffer(IgnoreReadOnly(&WEIGHTS), &[4]).is_ok());
/// ```
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct IgnoreReadOnly<O>(pub O);

impl<O: Export<N>, const N: usize> Export<N> for IgnoreReadOnly<O> {
    fn offer(&mut self) -> Result<Offer<'_, N>, Error> {
        self.0.offer().map(Offer::ignoring_read_only)
    }
}
