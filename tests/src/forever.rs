//! Static storage for tests.

use std::sync::Mutex;

/// Stands in for a `static`. Unlike `Box::leak` it keeps the address, so that the leak detector
/// reports only what nobody meant to leak.
pub fn forever<T>(value: T) -> &'static mut T {
    static KEPT: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let value = Box::leak(Box::new(value));
    let address = (&raw const *value).addr();
    KEPT.lock().expect("a push cannot panic").push(address);
    value
}
