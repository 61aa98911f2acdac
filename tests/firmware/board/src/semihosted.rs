//! Console and exit through semihosting.

use semihosting::io::{Write, stdout};

/// Writes to the emulator's standard output.
pub fn print_bytes(bytes: &[u8]) {
    if stdout().and_then(|mut out| out.write_all(bytes)).is_err() {
        exit(102);
    }
}

/// Ends the emulator with this status.
pub fn exit(status: i32) -> ! {
    semihosting::process::exit(status)
}
