//! A description on its way out, and the one place that puts it in a managed struct.

use core::{ffi::c_void, mem::MaybeUninit};

use super::Abi;
use crate::abi::DLTensor;
use crate::view::Bools;
use crate::{DType, Error, ErrorKind, Flags};

/// What a consumer may do with an export.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    /// To read, and through the legacy ABI without being told so.
    ReadUnmarked,
    Write,
    WriteOwnCopy,
}

impl Access {
    #[inline]
    pub(super) fn ignoring_read_only(self) -> Self {
        if self == Self::Read {
            Self::ReadUnmarked
        } else {
            self
        }
    }

    #[inline]
    fn flags<A: Abi>(self) -> Flags {
        match self {
            Self::ReadUnmarked if !A::HAS_FLAGS => Flags::empty(),
            Self::Read | Self::ReadUnmarked => Flags::READ_ONLY,
            Self::Write => Flags::empty(),
            Self::WriteOwnCopy => Flags::IS_COPIED,
        }
    }
}

pub(super) struct Outgoing {
    pub(super) tensor: DLTensor,
    pub(super) dtype: DType,
    pub(super) access: Access,
    /// To mend when the consumer lets go.
    pub(super) bools: Bools,
}

impl Outgoing {
    #[inline]
    pub(super) fn publish<A: Abi>(
        self,
        target: &mut MaybeUninit<A>,
        context: *mut c_void,
        deleter: unsafe extern "C" fn(*mut A),
    ) -> Result<Bools, Error> {
        let flags = with_padding(self.access.flags::<A>(), self.dtype);
        check_expressible::<A>(flags, self.dtype)?;
        target.write(A::new(self.tensor, flags, context, deleter));
        Ok(self.bools)
    }
}

/// Refuses an export about which the ABI has no way to tell the truth.
#[inline]
pub(super) fn check_expressible<A: Abi>(flags: Flags, dtype: DType) -> Result<(), Error> {
    match A::HAS_FLAGS {
        false if dtype.is_padded() => Err(ErrorKind::PaddedNeedsFlags { dtype }.into()),
        false if flags.contains(Flags::READ_ONLY) => Err(ErrorKind::LegacyReadOnly.into()),
        _ => Ok(()),
    }
}

#[inline]
pub(super) fn with_padding(mut flags: Flags, dtype: DType) -> Flags {
    flags.set(Flags::IS_SUBBYTE_TYPE_PADDED, dtype.is_padded());
    flags
}
