//! Running the user's code where a panic must not pass.

use std::mem;
use std::panic::{self, AssertUnwindSafe};

/// Gives `None` if `action` panics. The panic hook has reported that already.
pub(super) fn contain<R>(action: impl FnOnce() -> R) -> Option<R> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(action));
    // The payload is the user's too, and its drop may panic.
    let discard = |payload| mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(payload))));
    outcome.map_err(discard).ok()
}
