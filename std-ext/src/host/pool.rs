//! A mapping, and which of its bytes tensors have.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{ops::Range, ptr::NonNull};

use memmap2::MmapRaw;

/// What `dlpack.h` asks for. It is also whole HVX vectors, and whole lines of any likely borrower.
const ALIGNMENT: usize = 256;

#[derive(Debug)]
pub(super) struct Pool {
    mapping: MmapRaw,
    /// The cache line, a power of two. The mapping and each allocation start and end on one.
    line: usize,
    /// The end of each allocation, by its start.
    taken: Mutex<BTreeMap<usize, usize>>,
}

impl Pool {
    pub(super) fn new(mapping: MmapRaw, line: usize) -> Self {
        let taken = Mutex::default();
        Self {
            mapping,
            line,
            taken,
        }
    }

    pub(super) fn start(&self) -> NonNull<u8> {
        NonNull::new(self.mapping.as_mut_ptr()).expect("a mapping is not at address 0")
    }

    pub(super) fn len(&self) -> usize {
        self.mapping.len()
    }

    fn taken(&self) -> MutexGuard<'_, BTreeMap<usize, usize>> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn is_unused(&self) -> bool {
        self.taken().is_empty()
    }

    /// Takes the first gap that has room. An empty tensor takes some too, to name its region.
    pub(super) fn allocate(self: &Arc<Self>, len: usize) -> Option<Allocation> {
        let align = self.line.max(ALIGNMENT);
        let len = len.max(1).checked_next_multiple_of(align)?;
        let base = self.start().addr().get();
        let aligned = |offset: usize| offset + (base + offset).wrapping_neg() % align;
        let mut offset = aligned(0);
        let mut taken = self.taken();
        for (&start, &end) in taken.iter() {
            if start.saturating_sub(offset) >= len {
                break;
            }
            offset = aligned(end);
        }
        self.take(&mut taken, offset..offset.checked_add(len)?)
    }

    /// Takes the lines that `bytes` touch, if they are all free. `bytes` must not be empty.
    pub(super) fn claim(self: &Arc<Self>, bytes: Range<usize>) -> Option<Allocation> {
        let start = bytes.start - bytes.start % self.line;
        let end = bytes.end.checked_next_multiple_of(self.line)?;
        self.take(&mut self.taken(), start..end)
    }

    fn take(
        self: &Arc<Self>,
        taken: &mut BTreeMap<usize, usize>,
        lines: Range<usize>,
    ) -> Option<Allocation> {
        let before = taken.range(..lines.end).next_back();
        let is_free = before.is_none_or(|(_, &end)| end <= lines.start);
        (is_free && lines.end <= self.len()).then(|| {
            taken.insert(lines.start, lines.end);
            let (pool, offset, len) = (self.clone(), lines.start, lines.len());
            Allocation { pool, offset, len }
        })
    }
}

/// The storage of a tensor in a region: whole cache lines that no other allocation covers, which
/// stay mapped and taken until it is dropped.
#[derive(Debug)]
pub(super) struct Allocation {
    pool: Arc<Pool>,
    offset: usize,
    len: usize,
}

impl Allocation {
    pub(super) fn memory(&self) -> NonNull<[u8]> {
        // SAFETY: `take` checked that the offset lies inside the mapping.
        let start = unsafe { self.pool.start().add(self.offset) };
        NonNull::slice_from_raw_parts(start, self.len)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.pool.taken().remove(&self.offset);
    }
}
