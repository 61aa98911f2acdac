//! Shared memory, with cache hooks written in C.

use core::{ffi::c_void, ptr::NonNull};

use dlport::loan::{Cache, Region};
use dlport::{Error, ErrorKind};

use crate::{borrower::DlportBorrower, DlportStatus};

/// Cache upkeep on whole lines. It gives 0 once it has finished, barriers included, or a code of
/// your own. It must not call this library.
pub type DlportCacheHook =
    Option<unsafe extern "C" fn(context: *mut c_void, start: *mut c_void, len: usize) -> i32>;

/// How one region is kept in step with this core's data cache. Neither hook may be NULL.
#[repr(C)]
pub struct DlportCache {
    /// A power of two.
    pub line_size: usize,
    /// Writes this core's changes back to memory.
    pub clean: DlportCacheHook,
    /// Discards this core's copy.
    pub invalidate: DlportCacheHook,
    /// Passed to the hooks. It may be NULL.
    pub context: *mut c_void,
}

pub(crate) struct Hooks(DlportCache);

impl Hooks {
    /// `hook` must be this cache's, and the range one that `Cache` allows.
    unsafe fn run(&self, hook: DlportCacheHook, start: NonNull<u8>, len: usize) -> Result<(), i32> {
        // SAFETY: whoever registered the hook promised that it suits the region's lines.
        match hook.map(|hook| unsafe { hook(self.0.context, start.as_ptr().cast(), len) }) {
            Some(0) => Ok(()),
            code => Err(code.unwrap_or(0)),
        }
    }
}

impl Cache for Hooks {
    fn line_size(&self) -> usize {
        self.0.line_size
    }

    unsafe fn clean(&mut self, start: NonNull<u8>, len: usize) -> Result<(), i32> {
        // SAFETY: the caller's promise.
        unsafe { self.run(self.0.clean, start, len) }
    }

    unsafe fn invalidate(&mut self, start: NonNull<u8>, len: usize) -> Result<(), i32> {
        // SAFETY: the caller's promise.
        unsafe { self.run(self.0.invalidate, start, len) }
    }
}

/// The choice for memory that this core does not cache, or that hardware keeps coherent.
#[no_mangle]
pub extern "C" fn dlport_coherent() -> DlportCache {
    extern "C" fn nothing(_: *mut c_void, _: *mut c_void, _: usize) -> i32 {
        0
    }
    DlportCache {
        line_size: 1,
        clean: Some(nothing),
        invalidate: Some(nothing),
        context: core::ptr::null_mut(),
    }
}

/// Registers the `len` bytes at `start` as the region that the lender knows by `id`.
///
/// You promise that the lender maps the same memory under this id and keeps to the loans; that
/// nothing else uses it; that only the lender's messages carry this link's id; that epochs rise;
/// and that the hooks are right.
///
/// It fails if `start` or a hook is NULL, the id or the memory is registered already, the table is
/// full, or the memory is not whole cache lines.
#[no_mangle]
pub unsafe extern "C" fn dlport_add_region(
    borrower: &mut DlportBorrower,
    id: u16,
    start: *mut c_void,
    len: usize,
    cache: DlportCache,
) -> DlportStatus {
    let add = || -> Result<(), Error> {
        let start = NonNull::new(start.cast()).ok_or(ErrorKind::NullData { elements: len })?;
        (cache.clean.and(cache.invalidate)).ok_or(ErrorKind::CacheFailed { code: 0 })?;
        // SAFETY: the caller's promise.
        Ok(unsafe { (borrower.inner).add_region(Region::from_raw(id, start, len, Hooks(cache))) }?)
    };
    add().into()
}

/// Takes a region out. It fails if the id is unknown, or a loan in it has not been answered.
#[no_mangle]
pub extern "C" fn dlport_remove_region(borrower: &mut DlportBorrower, id: u16) -> DlportStatus {
    borrower.inner.remove_region(id).map(drop).into()
}
