//! Writes, damages and reads messages. An error is the number that a refusal must have.

use dlport_fuzz::{Input, lent::LINK};

pub const HELLO: u8 = 0x01;
pub const CALL: u8 = 0x02;
pub const STAND: u8 = 0x03;
pub const SYNC: u8 = 0x04;
pub const RECALL: u8 = 0x05;
pub const WELCOME: u8 = 0x81;
pub const REPLY: u8 = 0x82;

/// The little-endian number of `len` bytes at `at`.
pub fn field(bytes: &[u8], at: usize, len: usize) -> u64 {
    (bytes[at..at + len].iter()).rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Appends each value in its number of bytes.
pub fn put(out: &mut Vec<u8>, fields: &[(u64, usize)]) {
    for &(value, len) in fields {
        out.extend_from_slice(&value.to_le_bytes()[..len]);
    }
}

pub fn put_padded(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend_from_slice(bytes);
    out.resize(out.len().next_multiple_of(8), 0);
}

/// Takes `len` bytes and their padding off the front.
pub fn take<'m>(body: &mut &'m [u8], len: usize) -> Result<&'m [u8], i32> {
    Ok(&body.split_off(..len.next_multiple_of(8)).ok_or(100)?[..len])
}

/// Takes a greeting off the front, if it has a version in common with us.
pub fn greeting<'m>(body: &mut &'m [u8]) -> Result<&'m [u8], i32> {
    let greeting = take(body, 8)?;
    if greeting[0] > 1 {
        Err(101)
    } else {
        Ok(greeting)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Header {
    pub kind: u8,
    pub slot: usize,
    pub count: usize,
    pub lender: u64,
    pub borrower: u64,
    pub sequence: u64,
    pub note_len: usize,
}

impl Header {
    pub fn read(message: &[u8]) -> Result<(Self, &[u8]), i32> {
        let &[version, kind, slot, count, ..] = message.first_chunk::<40>().ok_or(100)?;
        if version == 0 || (version > 1 && kind != HELLO && kind != WELCOME) {
            return Err(101);
        }
        if field(message, 32, 4) != LINK.into() {
            return Err(132);
        }
        let header = Self {
            kind,
            slot: slot.into(),
            count: count.into(),
            lender: field(message, 8, 8),
            borrower: field(message, 16, 8),
            sequence: field(message, 24, 8),
            note_len: field(message, 36, 4) as usize,
        };
        Ok((
            header,
            message.get(40..field(message, 4, 4) as usize).ok_or(100)?,
        ))
    }

    pub fn write(self, body: &[u8]) -> Vec<u8> {
        let mut out = vec![1, self.kind, self.slot as u8, self.count as u8];
        put(
            &mut out,
            &[
                (40 + body.len() as u64, 4),
                (self.lender, 8),
                (self.borrower, 8),
            ],
        );
        put(
            &mut out,
            &[
                (self.sequence, 8),
                (LINK.into(), 4),
                (self.note_len as u64, 4),
            ],
        );
        out.extend_from_slice(body);
        out
    }

    /// Writes a message and now and then damages it, into an allocation of its exact size.
    pub fn write_damaged(self, mut body: &[u8], input: &mut Input<'_>) -> Box<[u8]> {
        if input.one_in(16) {
            body = &body[..input.below(body.len() + 1)];
        }
        let mut message = self.write(body);
        for _ in 0..input.pick(&[0, 0, 0, 0, 0, 1, 1, 4]) {
            let at = input.below(message.len() + 1);
            match (input.below(8), message.get_mut(at)) {
                (0..4, Some(byte)) => *byte ^= 1 << input.below(8),
                (4..6, Some(byte)) => *byte = input.any(),
                (6, _) => message.truncate(at),
                _ => drop(message.splice(at..at, input.bytes(48).iter().copied())),
            }
        }
        message.into()
    }
}
