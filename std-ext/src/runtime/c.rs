//! Arrays and text that a runtime gives as a pointer and a length.

use std::{ffi::c_char, slice};

/// A C array, whose pointer may be anything if it is empty. A negative length counts as 0.
///
/// # Safety
/// `start` must point to `len` `T`s that stay live and unchanged for `'a`.
pub(crate) unsafe fn list<'a, T>(start: *const T, len: impl TryInto<usize>) -> &'a [T] {
    match len.try_into() {
        // SAFETY: the caller's promise.
        Ok(len @ 1..) => unsafe { slice::from_raw_parts(start, len) },
        _ => &[],
    }
}

/// A copy of some text, with U+FFFD for what is not UTF-8.
///
/// # Safety
/// As for [`list`].
pub(crate) unsafe fn text(start: *const c_char, len: usize) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { list(start.cast(), len) }).into_owned()
}
