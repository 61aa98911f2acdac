//! What a versioned tensor says about its memory.

use crate::abi;

bitflags::bitflags! {
    /// The flags of a versioned tensor. Unknown bits are kept.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u64 {
        /// The consumer must not write the elements.
        const READ_ONLY = abi::DLPACK_FLAG_BITMASK_READ_ONLY;
        /// The elements are a copy that only the consumer has.
        const IS_COPIED = abi::DLPACK_FLAG_BITMASK_IS_COPIED;
        /// Each sub-byte element starts a new byte.
        const IS_SUBBYTE_TYPE_PADDED = abi::DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED;
        const _ = !0;
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Flags {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Flags({=u64:#x})", self.bits());
    }
}
