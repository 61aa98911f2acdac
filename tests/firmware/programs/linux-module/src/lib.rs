//! The example kernel as a static library for a Linux module. `shim/` holds the C side.

#![no_std]

use kernel as _;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn shim_panic() -> !;
    }
    shim_panic()
}
