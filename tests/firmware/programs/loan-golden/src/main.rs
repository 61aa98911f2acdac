//! Writes and reads the loan format's golden messages, which are the same in either byte order,
//! and the one flag that is not.

#![no_std]
#![no_main]

#[path = "../../../../tests/loan/golden.rs"]
mod golden;

use dlport::loan::{Borrower, Coherent, Lender, Table};
use dlport::{Error, ErrorKind, View};

board::entry!(main);

fn main() {
    assert_eq!(golden::check(), Ok(golden::MESSAGES.len()));
    let is_big = u16::from_ne_bytes([0, 1]) == 1;
    assert_eq!(check_wide_elements(is_big), Ok(()));
    board::println!("golden, big-endian: {is_big}");
}

/// Elements of several bytes are sent with this machine's order, and refused with the other.
fn check_wide_elements(is_big: bool) -> Result<(), Error> {
    const RECORD_FLAGS: usize = 40;
    const BIG_ENDIAN: u8 = 0x10;

    let mut table = Table::<2, 4>::new();
    let mut borrower: Borrower<Coherent, 2, 4, 1> =
        Borrower::new(golden::LINK, golden::BORROWER_EPOCH, 496, &mut table);
    let mut lender: Lender<Coherent> = Lender::new(golden::LINK, golden::LENDER_EPOCH);
    borrower.receive(&lender.poll().unwrap())?;
    lender.receive(&borrower.poll()?.unwrap())?;

    let refusal = Some(ErrorKind::ByteOrder { bits: 16 });
    for (flip, expected) in [(0, None), (BIG_ENDIAN, refusal)] {
        let mut out = [0; 96];
        let mut draft = lender.call(&mut out, b"")?;
        draft.inline(&View::from_slice(&[1_u16], &[1])?, None)?;
        draft.finish();
        assert_eq!(out[RECORD_FLAGS] & BIG_ENDIAN != 0, is_big);
        out[RECORD_FLAGS] ^= flip;
        let taken = borrower.receive(&out)?.unwrap().take();
        assert_eq!(taken.err().map(|error| error.kind()), expected);
    }
    Ok(())
}
