//! Our lock on the runtime's tables of functions and types, which have none of their own.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

static TABLES: Mutex<()> = Mutex::new(());

thread_local!(static HELD: Cell<bool> = const { Cell::new(false) });

/// Keeps other threads from the tables. Only a thread's outermost one holds the mutex.
pub(super) struct TablesGuard(Option<MutexGuard<'static, ()>>);

/// A thread may lock again, since loading a module can call a closure. Guards must be dropped in
/// reverse order, as locals are.
pub(super) fn lock_tables() -> TablesGuard {
    let is_outermost = !HELD.replace(true);
    TablesGuard(is_outermost.then(|| TABLES.lock().unwrap_or_else(PoisonError::into_inner)))
}

impl Drop for TablesGuard {
    fn drop(&mut self) {
        HELD.set(self.0.is_none());
    }
}
