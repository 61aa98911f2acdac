//! The loan layer, with a real lender and a real borrower in one process.

mod bad_links;
mod caches;
mod calls;
mod carving;
#[cfg(target_os = "linux")]
mod cost;
mod custom_buffers;
mod damage;
mod framing;
mod golden;
mod growth;
mod managed;
mod model;
mod printing;
mod quarantine;
mod records;
mod regions;
mod reply_notes;
mod restarts;
mod rig;
mod standing;
mod statuses;
mod unwinding;

#[test]
fn both_ends_send_the_golden_bytes() {
    assert_eq!(golden::check(), Ok(golden::MESSAGES.len()));
}

#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "the snapshots are Rust 1.95's")]
fn the_types_enforce_ownership() {
    trybuild::TestCases::new().compile_fail("tests/loan/refused/*.rs");
}
