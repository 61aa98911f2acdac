//! A real lender beside a second one, in step. It lends a buffer whenever both say that it may.

use std::num::NonZeroU64;

use dlport::loan::{Lender, LoanState, Ticket};
use dlport::{DType, Layout};
use dlport_fuzz::lent::{Buffer, LINE, LINES, LINK, Lines, Memory, take_drops};
use dlport_fuzz::{Input, reached};

use crate::message::*;

const EPOCH: u64 = 10;
const SLOTS: usize = 3;
const TENSORS: usize = 2;

/// The length of the one call that is made, which has one tensor of rank 1.
const CALL_LEN: usize = 80;

#[derive(Default)]
struct Oracle {
    borrower: u64,
    /// Slots, tensors, rank and message length, while it is connected.
    limits: Option<[usize; 4]>,
    was_welcomed: bool,
    hello_due: bool,
    sequences: [u64; SLOTS],
    loans: [Option<(Ticket, LoanState)>; SLOTS],
}

/// A reply's slot, code, value and note.
type Answer<'m> = (usize, i32, i64, &'m [u8]);

impl Oracle {
    fn receive<'m>(&mut self, message: &'m [u8]) -> Result<Option<Answer<'m>>, i32> {
        let (header, mut body) = Header::read(message)?;
        match header.kind {
            WELCOME => return self.greet(header, greeting(&mut body)?).map(|()| None),
            REPLY => {}
            _ => return Err(102),
        }
        if (header.lender, header.borrower) != (EPOCH, self.borrower) || self.limits.is_none() {
            return Err(104);
        }
        let (status, note) = (take(&mut body, 16)?, take(&mut body, header.note_len)?);
        if note.len() > 32 {
            return Err(112);
        }
        match self.loans.get(header.slot).ok_or(108)? {
            Some((_, LoanState::Lent)) if self.sequences[header.slot] == header.sequence => {
                Ok(Some((
                    header.slot,
                    field(status, 0, 4) as i32,
                    field(status, 8, 8) as i64,
                    note,
                )))
            }
            _ => Err(106),
        }
    }

    fn greet(&mut self, header: Header, greeting: &[u8]) -> Result<(), i32> {
        let was_used = header.sequence != 0 && !self.was_welcomed;
        if header.lender > EPOCH || (header.lender == EPOCH && was_used) {
            return Err(105);
        }
        if header.borrower < self.borrower.max(1) {
            self.hello_due = header.borrower != 0;
            return Err(104);
        }
        if header.borrower > self.borrower {
            (self.borrower, self.limits, self.sequences) = (header.borrower, None, [0; SLOTS]);
            for (_, state) in self.loans.iter_mut().flatten() {
                *state = LoanState::Quarantined;
            }
        }
        self.hello_due = header.lender != EPOCH;
        if header.lender == EPOCH {
            let [slots, tensors, rank] = [1, 2, 3].map(|at| usize::from(greeting[at]));
            let message = field(greeting, 4, 4) as usize;
            self.limits = Some([slots.min(SLOTS), tensors.min(TENSORS), rank, message]);
            self.was_welcomed = true;
        }
        Ok(())
    }

    fn header(&self, kind: u8, slot: usize, sequence: u64) -> Header {
        Header {
            kind,
            slot,
            lender: EPOCH,
            borrower: self.borrower,
            sequence,
            ..Header::default()
        }
    }

    fn poll(&mut self) -> Option<Vec<u8>> {
        let hello = self.header(HELLO, 0, (self.sequences != [0; SLOTS]).into());
        std::mem::take(&mut self.hello_due).then(|| hello.write(&[1, 0, 0, 0, 88, 0, 0, 0]))
    }

    /// The slot that the next call must take, if the borrower's limits allow one.
    fn next_slot(&self) -> Option<usize> {
        let [slots, tensors, rank, message] = self.limits?;
        let free = self.loans[..slots].iter().position(Option::is_none);
        free.filter(|_| tensors > 0 && rank > 0 && message >= CALL_LEN)
    }

    /// A message that a borrower might send next.
    fn draw(&self, input: &mut Input<'_>) -> Box<[u8]> {
        let (mut header, mut body);
        if input.one_in(8) == self.limits.is_some() {
            header = self.header(WELCOME, 0, input.one_in(4).into());
            header.lender = input.pick(&[EPOCH, EPOCH, EPOCH, 0, EPOCH - 1, EPOCH + 1]);
            header.borrower = self
                .borrower
                .wrapping_add_signed(input.pick(&[1, 0, 5, -1]));
            body = vec![1];
            body.extend([3, 2, 1].map(|usual| input.pick(&[usual, usual, usual, 1, 255, 0])));
            put(
                &mut body,
                &[(input.pick(&[496, 496, 80, 79, 39, u64::MAX]), 4)],
            );
        } else {
            let slot = input.below(SLOTS);
            let sequence = self.sequences[slot].wrapping_add_signed(input.pick(&[0, 0, 0, 1, -1]));
            header = self.header(REPLY, slot, sequence);
            body = input.any::<[u8; 16]>().to_vec();
            let note = input.bytes(34);
            header.note_len = note.len();
            put_padded(&mut body, note);
        }
        header.write_damaged(&body, input)
    }
}

type Real = Lender<Lines, Buffer, SLOTS, TENSORS, 1>;

/// Tries to lend a buffer, and gives it back if that is refused.
fn lend(lender: &mut Real, buffer: Buffer) -> Result<(Ticket, Header), Buffer> {
    let mut out = [0; 128];
    let Ok(mut draft) = lender.call(&mut out, b"") else {
        return Err(buffer);
    };
    let layout = Layout::row_major(DType::U8, &[LINE]).unwrap();
    (draft.write(buffer, &layout, None)).map_err(|refused| refused.into_inner())?;
    let (ticket, message) = draft.finish();
    assert_eq!(message.len(), CALL_LEN);
    Ok((ticket, Header::read(message).unwrap().0))
}

pub fn check(input: &mut Input<'_>) {
    let memory = Memory::default();
    let mut lender = Real::new(LINK, NonZeroU64::new(EPOCH).unwrap());
    // SAFETY: the memory outlives the lender and the buffers, and each line is taken once.
    let (mut region, mut home) = unsafe {
        (
            Some(memory.region()),
            Vec::from_iter((0..=SLOTS).map(|line| memory.buffer(line))),
        )
    };
    let mut oracle = Oracle {
        hello_due: true,
        ..Oracle::default()
    };
    let mut lines = [0; SLOTS];
    while !input.is_empty() {
        assert_eq!(lender.poll().map(|sent| sent.to_vec()), oracle.poll());
        let message = oracle.draw(input);
        match (lender.receive(&message), oracle.receive(&message)) {
            (Ok(Some(ticket)), Ok(Some((slot, code, value, note)))) => {
                assert_eq!(oracle.loans[slot].take(), Some((ticket, LoanState::Lent)));
                let mut returned = lender.take(ticket).unwrap().unwrap();
                let status = returned.status();
                assert_eq!(
                    (status.code(), status.value(), returned.note()),
                    (code, value, note)
                );
                home.extend(returned.next().filter(|buffer| buffer.line == lines[slot]));
                reached!("a reply");
            }
            (Ok(None), Ok(None)) => {}
            (Err(error), Err(code)) if error.code() == code => {}
            (got, expected) => panic!("{got:?}, not {expected:?}, for {message:02x?}"),
        }
        let limits = (lender.limits()).map(|l| [l.calls(), l.tensors(), l.rank(), l.message_len()]);
        assert_eq!(limits, oracle.limits);
        assert!(lender.tickets().eq(oracle.loans.into_iter().flatten()));
        // The hello says whether a slot has been used, so it goes before the next call.
        assert_eq!(lender.poll().map(|sent| sent.to_vec()), oracle.poll());

        if let Some(region) = region.take_if(|_| limits.is_some()) {
            // SAFETY: there is no peer to touch the memory.
            unsafe { lender.add_region(region) }.unwrap();
        }
        let buffer = home.pop().unwrap();
        let line = buffer.line;
        match (lend(&mut lender, buffer), oracle.next_slot()) {
            (Ok((ticket, header)), Some(slot)) => {
                oracle.sequences[slot] += 1;
                assert_eq!(
                    (header.slot, header.sequence),
                    (slot, oracle.sequences[slot])
                );
                (oracle.loans[slot], lines[slot]) = (Some((ticket, LoanState::Lent)), line);
            }
            (Err(buffer), None) => home.push(buffer),
            (got, expected) => panic!("{got:?}, not slot {expected:?}"),
        }
    }
    // No message makes a lender drop a buffer, and nor does its own end while they are lent.
    drop(lender);
    assert_eq!(take_drops(), [0; LINES]);
}
