//! Ranges of addresses, and how two of them lie.

use core::ptr::NonNull;

/// A range of addresses. It grants no access by itself.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub(super) start: NonNull<u8>,
    pub(super) len: usize,
}

// SAFETY: a block is only an address and a length; each holder argues its own right to the bytes.
unsafe impl Send for Block {}
// SAFETY: as for `Send`.
unsafe impl Sync for Block {}

impl From<NonNull<[u8]>> for Block {
    fn from(bytes: NonNull<[u8]>) -> Self {
        Self {
            start: bytes.cast(),
            len: bytes.len(),
        }
    }
}

impl Block {
    pub(super) fn address(self) -> usize {
        self.start.addr().get()
    }

    pub(super) fn bytes(self) -> NonNull<[u8]> {
        NonNull::slice_from_raw_parts(self.start, self.len)
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        let (low, high) = if self.start <= other.start {
            (self, other)
        } else {
            (other, self)
        };
        high.len != 0 && high.address().wrapping_sub(low.address()) < low.len
    }

    /// The `len` bytes at `offset`, if this block has them all.
    pub(super) fn part(self, offset: usize, len: usize) -> Option<Self> {
        if len > self.len.checked_sub(offset)? {
            return None;
        }
        let start = NonNull::new(self.start.as_ptr().wrapping_add(offset))?;
        Some(Self { start, len })
    }

    /// How far into this block `inner` starts, if it lies wholly inside.
    pub(super) fn offset_of(self, inner: Self) -> Option<usize> {
        let offset = inner.address().checked_sub(self.address())?;
        (inner.len <= self.len.checked_sub(offset)?).then_some(offset)
    }
}
