//! The few places where the two managed structs differ.

use core::ffi::c_void;

use super::owner::{Managed, Owner};
use crate::abi::{
    DLManagedTensor, DLManagedTensorVersioned, DLPACK_MAJOR_VERSION, DLPackVersion, DLTensor,
};
use crate::{Error, ErrorKind, Flags};

/// One of the two managed structs: [`DLManagedTensorVersioned`] or [`DLManagedTensor`].
#[expect(private_bounds, reason = "it seals the trait, and its items too")]
pub trait Abi: Fields + 'static {
    /// Whether the struct can say that a tensor is read-only, copied or padded.
    const HAS_FLAGS: bool;
}

impl Abi for DLManagedTensorVersioned {
    const HAS_FLAGS: bool = true;
}

impl Abi for DLManagedTensor {
    const HAS_FLAGS: bool = false;
}

type Deleter<A> = unsafe extern "C" fn(*mut A);

/// Writes and reads a managed struct.
///
/// Each `unsafe` method needs a pointer to a live struct, and reads only its field.
pub(super) trait Fields: Sized {
    fn new(tensor: DLTensor, flags: Flags, context: *mut c_void, deleter: Deleter<Self>) -> Self;
    fn erase(managed: Managed<Self>) -> Owner
    where
        Self: Abi;
    unsafe fn version(this: *mut Self) -> Option<DLPackVersion>;
    unsafe fn context(this: *mut Self) -> *mut c_void;
    unsafe fn deleter(this: *mut Self) -> Option<Deleter<Self>>;
    /// The description and the flags, if the version says where they are.
    unsafe fn open(this: *mut Self) -> Result<(*const DLTensor, Flags), Error>;
}

macro_rules! shared_fields {
    () => {
        #[inline]
        unsafe fn context(this: *mut Self) -> *mut c_void {
            // SAFETY: the struct is live, and every version has this field here.
            unsafe { (*this).manager_ctx }
        }

        #[inline]
        unsafe fn deleter(this: *mut Self) -> Option<Deleter<Self>> {
            // SAFETY: the struct is live, and every version has this field here.
            unsafe { (*this).deleter }
        }
    };
}

impl Fields for DLManagedTensorVersioned {
    shared_fields!();

    #[inline]
    fn new(
        dl_tensor: DLTensor,
        flags: Flags,
        manager_ctx: *mut c_void,
        deleter: Deleter<Self>,
    ) -> Self {
        Self {
            version: DLPackVersion::CURRENT,
            manager_ctx,
            deleter: Some(deleter),
            flags: flags.bits(),
            dl_tensor,
        }
    }

    #[inline]
    fn erase(managed: Managed<Self>) -> Owner {
        Owner::versioned(managed)
    }

    #[inline]
    unsafe fn version(this: *mut Self) -> Option<DLPackVersion> {
        // SAFETY: the struct is live, and every version starts with this field.
        Some(unsafe { (*this).version })
    }

    #[inline]
    unsafe fn open(this: *mut Self) -> Result<(*const DLTensor, Flags), Error> {
        // SAFETY: the struct is live, and every version starts with this field.
        let DLPackVersion { major, minor } = unsafe { (*this).version };
        if major != DLPACK_MAJOR_VERSION {
            return Err(ErrorKind::Version { major, minor }.into());
        }
        // SAFETY: it is of our major version, so it has these fields.
        Ok(unsafe {
            (
                &raw const (*this).dl_tensor,
                Flags::from_bits_retain((*this).flags),
            )
        })
    }
}

impl Fields for DLManagedTensor {
    shared_fields!();

    #[inline]
    fn new(
        dl_tensor: DLTensor,
        _: Flags,
        manager_ctx: *mut c_void,
        deleter: Deleter<Self>,
    ) -> Self {
        Self {
            dl_tensor,
            manager_ctx,
            deleter: Some(deleter),
        }
    }

    #[inline]
    fn erase(managed: Managed<Self>) -> Owner {
        Owner::legacy(managed)
    }

    #[inline]
    unsafe fn version(_: *mut Self) -> Option<DLPackVersion> {
        None
    }

    #[inline]
    unsafe fn open(this: *mut Self) -> Result<(*const DLTensor, Flags), Error> {
        // SAFETY: the struct is live.
        Ok((unsafe { &raw const (*this).dl_tensor }, Flags::empty()))
    }
}
