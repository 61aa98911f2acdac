//! A region for both ends of a link, and buffers in it that count their drops.

use std::{cell::Cell, ptr::NonNull};

use dlport::loan::{Cache, Lend, Region};

pub const LINK: u32 = 3;
pub const REGION: u16 = 7;
pub const LINE: usize = 16;
pub const LINES: usize = 16;
pub const REGION_LEN: usize = LINE * LINES;

thread_local! {
    static DROPS: Cell<[usize; LINES]> = const { Cell::new([0; LINES]) };
}

/// How often the buffer of each line has been dropped since this was last asked.
pub fn take_drops() -> [usize; LINES] {
    DROPS.take()
}

#[repr(align(16))]
struct Aligned([u8; REGION_LEN]);

/// An allocation that is exactly the region.
pub struct Memory(NonNull<Aligned>);

impl Default for Memory {
    fn default() -> Self {
        take_drops();
        let bytes = Aligned(std::array::from_fn(|offset| (offset * 167) as u8));
        Self(NonNull::from(Box::leak(Box::new(bytes))))
    }
}

impl Memory {
    /// # Safety
    /// The region and all that comes of it are dropped before `self`.
    pub unsafe fn region(&self) -> Region<Lines> {
        // SAFETY: the memory is this long, and outlives the region.
        unsafe { Region::from_raw(REGION, self.0.cast(), REGION_LEN, Lines) }
    }

    /// # Safety
    /// Nothing is written while the result is in use.
    pub unsafe fn bytes(&self) -> &[u8] {
        // SAFETY: the caller's promise.
        &unsafe { self.0.as_ref() }.0
    }

    /// # Safety
    /// The buffer is not used after `self` is dropped, and nobody else uses its line.
    pub unsafe fn buffer(&self, line: usize) -> Buffer {
        assert!(line < LINES);
        // SAFETY: the line is in the allocation.
        let bytes = unsafe { self.0.cast().add(line) };
        Buffer { line, bytes }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: it came from a `Box`.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// Coherent memory that still insists on whole lines.
#[derive(Debug)]
pub struct Lines;

impl Cache for Lines {
    fn line_size(&self) -> usize {
        LINE
    }

    unsafe fn clean(&mut self, start: NonNull<u8>, len: usize) -> Result<(), i32> {
        assert_eq!((start.addr().get() % LINE, len % LINE), (0, 0));
        // SAFETY: the caller names lines of the region, as AddressSanitizer now checks.
        std::hint::black_box(
            unsafe { NonNull::slice_from_raw_parts(start, len).as_ref() }.to_vec(),
        );
        Ok(())
    }

    unsafe fn invalidate(&mut self, start: NonNull<u8>, len: usize) -> Result<(), i32> {
        // SAFETY: the terms include those of `clean`.
        unsafe { self.clean(start, len) }
    }
}

/// The one handle to a line of the region.
#[derive(Debug)]
pub struct Buffer {
    pub line: usize,
    bytes: NonNull<[u8; LINE]>,
}

impl Buffer {
    pub fn bytes(&mut self) -> &mut [u8; LINE] {
        // SAFETY: `Memory::buffer` was promised that the line is live and ours.
        unsafe { self.bytes.as_mut() }
    }
}

// SAFETY: this side reaches the line only through `&mut self`, and any bytes will do.
unsafe impl Lend for Buffer {
    fn memory(&self) -> NonNull<[u8]> {
        self.bytes
    }

    fn is_exclusive(&mut self) -> bool {
        true
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mut drops = DROPS.get();
        drops[self.line] += 1;
        DROPS.set(drops);
    }
}
