//! Counts a suite's checks and prints its closing line.

use std::{fmt, process::ExitCode, time::Instant};

/// The tally of one suite. Progress goes to standard error, so that figures can be piped.
#[derive(Debug, Default)]
pub struct Report {
    passed: usize,
    failed: usize,
}

impl Report {
    /// Runs one named check and counts it. Gives its value if it passed.
    pub fn check<T>(&mut self, name: &str, run: impl FnOnce() -> anyhow::Result<T>) -> Option<T> {
        let started = Instant::now();
        match run() {
            Ok(value) => {
                self.passed += 1;
                eprintln!("ok     {name} ({:.1?})", started.elapsed());
                Some(value)
            }
            Err(error) => {
                self.failed += 1;
                eprintln!("FAILED {name}: {error:#}");
                None
            }
        }
    }

    /// Success only if something ran and nothing failed.
    pub fn exit_code(&self) -> ExitCode {
        if self.failed == 0 && self.passed > 0 {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)
    }
}
