//! A mapping, and which of its bytes tensors have.

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use memmap2::MmapRaw;

#[derive(Debug)]
pub(super) struct Pool {
    mapping: MmapRaw,
    /// A power of two and a whole number of cache lines. Allocations start and end on one.
    align: usize,
    /// The end of each allocation, by its start.
    taken: Mutex<BTreeMap<usize, usize>>,
}

impl Pool {
    pub(super) fn new(mapping: MmapRaw, align: usize) -> Self {
        let taken = Mutex::default();
        Self {
            mapping,
            align,
            taken,
        }
    }

    pub(super) fn start(&self) -> NonNull<u8> {
        NonNull::new(self.mapping.as_mut_ptr()).expect("a mapping is not at address 0")
    }

    fn taken(&self) -> MutexGuard<'_, BTreeMap<usize, usize>> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn is_unused(&self) -> bool {
        self.taken().is_empty()
    }

    /// Takes the first gap that has room. An empty tensor takes some too, to name its region.
    pub(super) fn allocate(self: &Arc<Self>, len: usize) -> Option<Allocation> {
        let len = len.max(1).checked_next_multiple_of(self.align)?;
        let mut offset = self.start().addr().get().wrapping_neg() % self.align;
        let mut taken = self.taken();
        for (&start, &end) in taken.iter() {
            if start - offset >= len {
                break;
            }
            offset = end;
        }
        let end = offset.checked_add(len)?;
        (end <= self.mapping.len()).then(|| {
            taken.insert(offset, end);
            let pool = self.clone();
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
        // SAFETY: `allocate` checked that the offset lies inside the mapping.
        let start = unsafe { self.pool.start().add(self.offset) };
        NonNull::slice_from_raw_parts(start, self.len)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.pool.taken().remove(&self.offset);
    }
}
