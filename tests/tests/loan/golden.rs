//! The bytes of every kind of loan message, and an exchange that must produce them.
//!
//! It needs only `core` and `dlport`, so that firmware can include it with `#[path]`.

use core::{num::NonZeroU64, ptr::NonNull};

use dlport::loan::{Borrower, Coherent, Lender, Quantisation, Region, Status, Table};
use dlport::{DType, Error, Layout, View};

pub const LENDER_EPOCH: NonZeroU64 = NonZeroU64::new(0x1112_1314_1516_1718).unwrap();
pub const BORROWER_EPOCH: NonZeroU64 = NonZeroU64::new(0x2122_2324_2526_2728).unwrap();
pub const LINK: u32 = 0x3132_3334;
pub const REGION: u16 = 0x0307;
pub const REGION_LEN: usize = 512;

/// The header: version, kind, slot, count; length; both epochs; sequence; link; the note's length.
macro_rules! message {
    ($kind:literal, slot $slot:literal, count $count:literal, length [$($length:literal),*],
     borrower [$($borrower:literal),*], sequence $sequence:literal, note $note:literal; $($body:literal),* $(,)?) => {
        &[
            1, $kind, $slot, $count,
            $($length,)*
            0x18, 0x17, 0x16, 0x15, 0x14, 0x13, 0x12, 0x11,
            $($borrower,)*
            $sequence, 0, 0, 0, 0, 0, 0, 0,
            0x34, 0x33, 0x32, 0x31,
            $note, 0, 0, 0,
            $($body),*
        ]
    };
}

pub const HELLO: &[u8] = message! {
    0x01, slot 0, count 0, length [48, 0, 0, 0],
    borrower [0, 0, 0, 0, 0, 0, 0, 0], sequence 0, note 0;
    1, 0, 0, 0, // oldest version
    88, 0, 0, 0, // messages of up to 88 bytes
};

pub const WELCOME: &[u8] = message! {
    0x81, slot 0, count 0, length [48, 0, 0, 0],
    borrower [0x28, 0x27, 0x26, 0x25, 0x24, 0x23, 0x22, 0x21], sequence 0, note 0;
    1, 2, 4, 8, // oldest version, slots, tensors, rank
    0xF0, 1, 0, 0, // messages of up to 496 bytes
};

pub const STAND: &[u8] = message! {
    0x03, slot 0, count 1, length [80, 0, 0, 0],
    borrower [0x28, 0x27, 0x26, 0x25, 0x24, 0x23, 0x22, 0x21], sequence 1, note 0;
    0x00, 1, 0x07, 0x03, 1, 8, 1, 0, // read, rank 1, region 0x307, uint8
    0, 0, 0, 0, 0, 0, 0, 0, // at 0
    0x20, 1, 0, 0, 0, 0, 0, 0, // 288 bytes, element 0 first
    0, 0, 0, 0, 0, 0, 0, 0, // not quantised
    0x20, 1, 0, 0, 1, 0, 0, 0, // extent 288, stride 1
};

pub const CALL: &[u8] = message! {
    0x02, slot 1, count 4, length [216, 0, 0, 0],
    borrower [0x28, 0x27, 0x26, 0x25, 0x24, 0x23, 0x22, 0x21], sequence 1, note 4;
    b'c', b'o', b'n', b'v', 0, 0, 0, 0,

    0x04, 2, 0x07, 0x03, 0, 8, 1, 0, // read and quantised, rank 2, region 0x307, int8
    0x20, 1, 0, 0, 0, 0, 0, 0, // at 288
    6, 0, 0, 0, 3, 0, 0, 0, // 6 bytes, element 0 at 3
    0, 0, 0x80, 0x3E, 0xFD, 0xFF, 0xFF, 0xFF, // scale 0.25, zero point -3
    2, 0, 0, 0, 0xFD, 0xFF, 0xFF, 0xFF, // extent 2, stride -3
    3, 0, 0, 0, 1, 0, 0, 0, // extent 3, stride 1

    0x01, 0, 0x07, 0x03, 6, 8, 1, 0, // read and write, rank 0, region 0x307, bool
    0x40, 1, 0, 0, 0, 0, 0, 0, // at 320
    32, 0, 0, 0, 0, 0, 0, 0, // 32 bytes, element 0 first
    0, 0, 0, 0, 0, 0, 0, 0,

    0x0A, 1, 0, 0, 0, 4, 1, 0, // a part and padded, rank 1, slot 0, int4
    1, 0, 0, 0, 0, 0, 0, 0, // sequence 1
    0, 0, 0, 0, 4, 1, 0, 0, // element 0 at 260
    0, 0, 0, 0, 0, 0, 0, 0,
    9, 0, 0, 0, 1, 0, 0, 0, // extent 9, stride 1

    0x03, 1, 0, 0, 1, 8, 1, 0, // inline, rank 1, uint8
    0, 0, 0, 0, 0, 0, 0, 0,
    3, 0, 0, 0, 0, 0, 0, 0, // 3 bytes, element 0 first
    0, 0, 0, 0, 0, 0, 0, 0,
    3, 0, 0, 0, 1, 0, 0, 0, // extent 3, stride 1
    0xA1, 0xA2, 0xA3, 0, 0, 0, 0, 0,
};

/// A lender repeats its hello when it syncs, and by then knows the borrower and has used slots.
pub const LATER_HELLO: &[u8] = message! {
    0x01, slot 0, count 0, length [48, 0, 0, 0],
    borrower [0x28, 0x27, 0x26, 0x25, 0x24, 0x23, 0x22, 0x21], sequence 1, note 0;
    1, 0, 0, 0, 88, 0, 0, 0,
};

pub const RECALL: &[u8] = message! {
    0x05, slot 0, count 0, length [40, 0, 0, 0],
    borrower [0x28, 0x27, 0x26, 0x25, 0x24, 0x23, 0x22, 0x21], sequence 1, note 0;
};

pub const SYNC: &[u8] = message! {
    0x04, slot 1, count 0, length [40, 0, 0, 0],
    borrower [0x28, 0x27, 0x26, 0x25, 0x24, 0x23, 0x22, 0x21], sequence 1, note 0;
};

pub const REPLY: &[u8] = message! {
    0x82, slot 1, count 0, length [64, 0, 0, 0],
    borrower [0x28, 0x27, 0x26, 0x25, 0x24, 0x23, 0x22, 0x21], sequence 1, note 3;
    0xFE, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0, // status -2
    8, 7, 6, 5, 4, 3, 2, 1, // its value
    b'c', b'a', b't', 0, 0, 0, 0, 0,
};

/// Every message, in the order of the exchange.
pub const MESSAGES: [&[u8]; 8] = [
    HELLO,
    WELCOME,
    STAND,
    CALL,
    LATER_HELLO,
    RECALL,
    SYNC,
    REPLY,
];

const STATUS: Status = Status::new(-2, 0x0102_0304_0506_0708);
const QUANTISATION: Quantisation = Quantisation::new(0.25, -3);

/// Why the exchange failed.
#[derive(Debug, PartialEq)]
pub enum Failure {
    /// This message of `MESSAGES` was not the one sent.
    Sent(usize),
    /// A message was read to mean something else.
    Read(&'static str),
    Refused(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Refused(error.into())
    }
}

/// Counts the messages that matched.
struct Script(usize);

impl Script {
    fn expect(&mut self, sent: Option<&[u8]>) -> Result<&'static [u8], Failure> {
        let golden = MESSAGES
            .get(self.0)
            .copied()
            .filter(|&golden| Some(golden) == sent);
        let golden = golden.ok_or(Failure::Sent(self.0))?;
        self.0 += 1;
        Ok(golden)
    }
}

fn ensure(holds: bool, what: &'static str) -> Result<(), Failure> {
    if holds {
        Ok(())
    } else {
        Err(Failure::Read(what))
    }
}

#[repr(align(32))]
struct Memory([u8; REGION_LEN]);

/// Runs the exchange, and gives the number of messages that were written and read as above.
pub fn check() -> Result<usize, Failure> {
    let mut memory = Memory([0; REGION_LEN]);
    let start = NonNull::from(&mut memory.0).cast();
    let mut table = Table::<2, 4>::new();
    let mut borrower: Borrower<_, 2, 4, 1> = Borrower::new(LINK, BORROWER_EPOCH, 496, &mut table);
    let mut lender: Lender<_, _, 2, 4, 1> = Lender::new(LINK, LENDER_EPOCH);
    let (mut script, mut out) = (Script(0), [0xEE; 224]);

    borrower.receive(script.expect(lender.poll().as_deref())?)?;
    lender.receive(script.expect(borrower.poll()?.as_deref())?)?;

    // SAFETY: `memory` outlives both endpoints and every buffer, and only they use it.
    unsafe {
        lender.add_region(Region::from_raw(REGION, start, REGION_LEN, Coherent))?;
        borrower.add_region(Region::from_raw(REGION, start, REGION_LEN, Coherent))?;
    }
    let weights = lender.carve(REGION, 288, 32)?;
    let (weights, stand) = lender.stand(&mut out, weights)?;
    borrower.receive(script.expect(Some(stand))?)?;

    let flipped = Layout::row_major(DType::I8, &[2, 3])?.flip(0)?;
    let flag = Layout::row_major(DType::BOOL, &[])?;
    let int4 = DType::new(dlport::DTypeCode::Int, 4, 1)?.padded();
    let nibbles = Layout::row_major(int4, &[9])?.with_byte_offset(260)?;
    let (mut input, output) = (lender.carve(REGION, 6, 32)?, lender.carve(REGION, 1, 32)?);
    input.copy_from_slice(&[1, 2, 3, 4, 5, 6]);
    let mut draft = lender.call(&mut out, b"conv")?;
    draft.read(input, &flipped, Some(QUANTISATION))?;
    draft.write(output, &flag, None)?;
    draft.part(weights, &nibbles, None)?;
    draft.inline(&View::from_slice(&[0xA1_u8, 0xA2, 0xA3], &[3])?, None)?;
    let (ticket, call) = draft.finish();

    let mut call = borrower
        .receive(script.expect(Some(call))?)?
        .ok_or(Failure::Read("call"))?;
    ensure(call.note() == b"conv", "note")?;
    {
        let input = call.take()?;
        ensure(input.quantisation() == Some(QUANTISATION), "quantisation")?;
        ensure(input.view::<i8>()?.iter().eq(&[4, 5, 6, 1, 2, 3]), "input")?;
    }
    ensure(!call.take()?.is_read_only(), "output")?;
    ensure(call.take()?.layout() == &nibbles, "part")?;
    ensure(
        call.take()?.view::<u8>()?.as_slice()? == [0xA1, 0xA2, 0xA3],
        "inline",
    )?;
    call.set_reply_note(b"cat")?;
    call.reply(STATUS);

    lender.recall(weights)?;
    lender.sync();
    for _ in [LATER_HELLO, RECALL, SYNC] {
        borrower.receive(script.expect(lender.poll().as_deref())?)?;
    }
    lender.receive(script.expect(borrower.poll()?.as_deref())?)?;
    ensure(
        lender
            .take(ticket)?
            .is_some_and(|call| call.status() == STATUS && call.note() == b"cat"),
        "status",
    )?;
    Ok(script.0)
}
