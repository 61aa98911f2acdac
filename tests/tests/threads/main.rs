//! Hand-overs between real threads, for ThreadSanitizer to watch.
//!
//! Nothing but the library orders the way back: no test joins a worker before it has looked.

mod exports;
mod loans;
#[allow(dead_code, reason = "the loan tests use the rest")]
#[path = "../loan/rig.rs"]
mod rig;

use std::thread;
use std::time::{Duration, Instant};

use dlport::{Imported, Versioned};

const ROUNDS: u8 = 50;
const PATIENCE: Duration = Duration::from_secs(60);

/// Keeps each handle until the end, since even dropping that of a finished thread synchronises.
#[derive(Default)]
struct Workers(Vec<thread::JoinHandle<()>>);

impl Workers {
    fn spawn(&mut self, work: impl FnOnce() + Send + 'static) {
        self.0.push(thread::spawn(work));
    }

    fn join(self) {
        self.0.into_iter().for_each(|worker| worker.join().unwrap());
    }
}

/// Polls until there is a value.
#[track_caller]
fn wait<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(started.elapsed() < PATIENCE, "the other thread never ends");
        thread::yield_now();
    }
}

fn increment(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte += 1);
}

/// Imports a writable export, adds one to each byte and deletes it.
fn consume(tensor: Versioned) {
    let mut tensor = Imported::try_from(tensor).unwrap();
    // SAFETY: every exporter here leaves the bytes alone until the deleter runs.
    unsafe { tensor.assume_exclusive() };
    increment(tensor.view_mut().unwrap().into_slice().unwrap());
}
