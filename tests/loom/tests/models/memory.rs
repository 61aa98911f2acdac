//! Bytes whose every access loom checks for races.

use std::{ptr::NonNull, sync::Arc};

use dlport::loan::{Cache, Region};
use loom::cell::UnsafeCell;

use crate::fresh_static;

pub const REGION: u16 = 0;
const LEN: usize = 2;

/// The core needs plain bytes, so each has a cell beside it that is touched whenever the byte is.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    start: NonNull<u8>,
    cells: &'static [UnsafeCell<()>; LEN],
}

// SAFETY: loom runs a model on one real thread, and reports any access that would race.
unsafe impl Send for Memory {}

impl Memory {
    pub fn new() -> Self {
        Self {
            start: NonNull::from(fresh_static([0_u8; LEN])).cast(),
            cells: fresh_static([(); LEN].map(UnsafeCell::new)),
        }
    }

    fn cells(self, start: *const u8, len: usize) -> &'static [UnsafeCell<()>] {
        if loom_atomic::has_failed() {
            return &[];
        }
        &self.cells[start.addr() - self.start.addr().get()..][..len]
    }

    /// Reads a tensor of one byte.
    #[track_caller]
    pub fn read(self, tensor: &[u8]) -> u8 {
        self.cells(tensor.as_ptr(), 1)[0].with(|_| tensor[0])
    }

    /// Writes a tensor of one byte.
    #[track_caller]
    pub fn write(self, tensor: &mut [u8], value: u8) {
        self.cells(tensor.as_ptr(), 1)[0].with_mut(|_| tensor[0] = value);
    }

    /// Counts as a write of every byte, as freeing or reusing the memory does.
    #[track_caller]
    pub fn overwrite(self) {
        for cell in self.cells(self.start.as_ptr(), LEN) {
            cell.with_mut(|_| ());
        }
    }

    /// The first byte, for a model that makes no region.
    ///
    /// # Safety
    /// Call it once.
    pub unsafe fn first_byte(self) -> &'static mut [u8] {
        // SAFETY: the byte is never freed, and by the caller's promise has no other reference.
        unsafe { NonNull::slice_from_raw_parts(self.start, 1).as_mut() }
    }

    pub fn region<C: Cache>(self, cache: C) -> Region<C> {
        // SAFETY: the bytes are never freed.
        unsafe { Region::from_raw(REGION, self.start, LEN, cache) }
    }
}

/// Upkeep counts as a read, so it must come after every write to its lines.
impl Cache for Memory {
    fn line_size(&self) -> usize {
        1
    }

    unsafe fn clean(&mut self, start: NonNull<u8>, len: usize) -> Result<(), i32> {
        for cell in self.cells(start.as_ptr(), len) {
            cell.with(|_| ());
        }
        Ok(())
    }

    unsafe fn invalidate(&mut self, start: NonNull<u8>, len: usize) -> Result<(), i32> {
        // SAFETY: `clean` asks for less than the caller has promised.
        unsafe { self.clean(start, len) }
    }
}

/// Owns the memory: dropping it counts as freeing it.
#[derive(Debug)]
pub struct Allocation {
    memory: Memory,
    _count: Arc<()>,
}

impl Allocation {
    /// Also gives a test for whether it has been freed, which loom does not see.
    pub fn new(memory: Memory) -> (Self, impl Fn() -> bool) {
        let count = Arc::new(());
        let watch = Arc::downgrade(&count);
        let allocation = Self {
            memory,
            _count: count,
        };
        (allocation, move || watch.strong_count() == 0)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.memory.overwrite();
    }
}
