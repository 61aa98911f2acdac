//! A user's cache hooks, kept from unwinding through the host's lock.

use std::ptr::NonNull;

use dlport::loan::Cache;

use crate::unwind::contain;

/// A hook that panics has failed, with the code `i32::MIN`, so every tensor is handed back as usual.
pub(super) struct Hooks {
    cache: Box<dyn Cache + Send>,
    /// Asked once, so that the pool and the lender agree.
    line_size: usize,
}

impl Hooks {
    pub(super) fn new(cache: impl Cache + Send) -> Self {
        let (line_size, cache) = (cache.line_size(), Box::new(cache));
        Self { cache, line_size }
    }
}

fn run(hook: impl FnOnce() -> Result<(), i32>) -> Result<(), i32> {
    contain(hook).unwrap_or(Err(i32::MIN))
}

impl Cache for Hooks {
    fn line_size(&self) -> usize {
        self.line_size
    }

    unsafe fn clean(&mut self, start: NonNull<u8>, len: usize) -> Result<(), i32> {
        // SAFETY: the caller's promise.
        run(|| unsafe { self.cache.clean(start, len) })
    }

    unsafe fn invalidate(&mut self, start: NonNull<u8>, len: usize) -> Result<(), i32> {
        // SAFETY: the caller's promise.
        run(|| unsafe { self.cache.invalidate(start, len) })
    }
}
