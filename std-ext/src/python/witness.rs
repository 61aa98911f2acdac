//! Tells whether an export's deleter has run, without touching the export.

#![forbid(unsafe_code)]

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Part of an export's owner, whose number is on a list until the deleter runs.
///
/// The capsule holds only the number, and nothing to free, since JAX removes its destructor.
pub(super) struct Witness(usize);

struct Witnesses {
    last: usize,
    live: BTreeSet<usize>,
}

fn witnesses() -> MutexGuard<'static, Witnesses> {
    static WITNESSES: Mutex<Witnesses> = Mutex::new(Witnesses {
        last: 0,
        live: BTreeSet::new(),
    });
    WITNESSES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Witness {
    pub(super) fn new() -> Self {
        let Witnesses { last, live } = &mut *witnesses();
        loop {
            *last = last.wrapping_add(1);
            if live.insert(*last) {
                return Self(*last);
            }
        }
    }

    pub(super) fn number(&self) -> usize {
        self.0
    }

    pub(super) fn is_live(number: usize) -> bool {
        witnesses().live.contains(&number)
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        witnesses().live.remove(&self.0);
    }
}
