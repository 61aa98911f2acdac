//! A real borrower beside a second one, in step. Each call is answered before the next message.

use std::{num::NonZeroU64, ops::Range};

use dlport::loan::{Borrower, Status, Table};
use dlport_fuzz::Input;
use dlport_fuzz::lent::{LINE, LINK, Lines, Memory, REGION, REGION_LEN};

use crate::message::*;
use crate::record::{self, INLINE, PART, RANK_CAP, READ, Record, WRITE};

const EPOCH: u64 = 20;
const SLOTS: usize = 3;
const TENSORS: usize = 3;
const MESSAGE_LEN: u16 = 496;
const ANSWER: (i32, i64) = (-7, 1 << 40);

#[derive(Default)]
struct Slot {
    sequence: u64,
    standing: Option<Range<usize>>,
    /// The code and value of the last reply.
    status: (i32, i64),
}

#[derive(Default)]
struct Oracle {
    lender: u64,
    slots: [Slot; SLOTS],
    welcome_due: bool,
    reply_due: Option<usize>,
}

/// A call's note, and each record with its block of the region.
type Accepted<'m> = (&'m [u8], Vec<(Record<'m>, Range<usize>)>);

impl Oracle {
    fn receive<'m>(&mut self, message: &'m [u8]) -> Result<Option<Accepted<'m>>, i32> {
        let (header, body) = Header::read(message)?;
        match header.kind {
            HELLO => return self.greet(header, body).map(|()| None),
            CALL | STAND | SYNC | RECALL => {}
            _ => return Err(102),
        }
        if (header.lender, header.borrower) != (self.lender, EPOCH) || self.lender == 0 {
            self.welcome_due = true;
            return Err(104);
        }
        let slot = self.slots.get_mut(header.slot).ok_or(108)?;
        let is_query = matches!(header.kind, SYNC | RECALL);
        if is_query && header.sequence == slot.sequence && slot.sequence != 0 {
            slot.standing.take_if(|_| header.kind == RECALL);
            self.reply_due = slot.standing.is_none().then_some(header.slot);
            return Ok(None);
        }
        if slot.standing.is_some() || header.sequence != slot.sequence + 1 {
            return Err(106);
        }
        (slot.sequence, slot.status) = (header.sequence, (127, 0));
        self.reply_due = Some(header.slot);
        if is_query {
            return Ok(None);
        }
        let accepted = self.accept(header, body);
        let slot = &mut self.slots[header.slot];
        let accepted = accepted
            .inspect_err(|&status| slot.status = status)
            .map_err(|(code, _)| code)?;
        if header.kind == CALL {
            slot.status = ANSWER;
            return Ok(Some(accepted));
        }
        (slot.standing, slot.status) = (Some(accepted.1[0].1.clone()), (0, 0));
        self.reply_due = None;
        Ok(None)
    }

    fn greet(&mut self, header: Header, mut body: &[u8]) -> Result<(), i32> {
        let was_used = header.sequence != 0 && self.lender == 0;
        if header.borrower > EPOCH || (header.borrower == EPOCH && was_used) {
            return Err(105);
        }
        self.welcome_due = true;
        greeting(&mut body)?;
        if header.lender < self.lender.max(1) {
            return Err(104);
        }
        if header.lender > self.lender {
            (self.lender, self.slots) = (header.lender, Default::default());
        }
        Ok(())
    }

    /// An error is the status to reply with.
    fn accept<'m>(&self, header: Header, mut body: &'m [u8]) -> Result<Accepted<'m>, (i32, i64)> {
        let is_stand = header.kind == STAND;
        if is_stand && (header.count, header.note_len) != (1, 0) {
            return Err((133, 0));
        }
        let note = take(&mut body, header.note_len).map_err(|code| (code, body.len() as i64))?;
        if header.count > TENSORS {
            return Err((110, TENSORS as i64));
        }
        let mut records: Vec<(Record<'_>, Range<usize>)> = Vec::new();
        for _ in 0..header.count {
            let flags = body.first().map_or(0, |&flags| flags.into());
            let record = Record::read(&mut body).map_err(|code| {
                (
                    code,
                    if code == 103 {
                        flags
                    } else {
                        body.len() as i64
                    },
                )
            })?;
            let block = match record.place {
                WRITE | PART | INLINE if is_stand => return Err((133, 0)),
                INLINE => 0..0,
                PART => (self.slots.get(record.source as usize))
                    .filter(|slot| slot.sequence == record.position)
                    .and_then(|slot| slot.standing.clone())
                    .ok_or((124, record.source as i64))?,
                _ => self.block(&record, &records)?,
            };
            records.push((record, block));
        }
        Ok((note, records))
    }

    fn block(
        &self,
        record: &Record<'_>,
        earlier: &[(Record<'_>, Range<usize>)],
    ) -> Result<Range<usize>, (i32, i64)> {
        if record.source != REGION.into() {
            return Err((114, record.source as i64));
        }
        if u128::from(record.position) + record.size as u128 > REGION_LEN as u128 {
            return Err((118, record.position as i64));
        }
        let block = record.position as usize..record.position as usize + record.size;
        let writes = record.place == WRITE;
        if writes && (block.start | block.end) % LINE != 0 {
            return Err((120, LINE as i64));
        }
        let standing = self.slots.iter().flat_map(|slot| &slot.standing);
        let mut held = (standing.map(|held| (false, held))).chain(
            earlier
                .iter()
                .map(|(record, held)| (record.place == WRITE, held)),
        );
        let shares = |held: &Range<usize>| held.start.max(block.start) < held.end.min(block.end);
        if held.any(|(other_writes, held)| (writes || other_writes) && shares(held)) {
            return Err((119, record.position as i64));
        }
        Ok(block)
    }

    fn header(&self, kind: u8, slot: usize, sequence: u64) -> Header {
        Header {
            kind,
            slot,
            lender: self.lender,
            borrower: EPOCH,
            sequence,
            ..Header::default()
        }
    }

    fn poll(&mut self) -> Option<Vec<u8>> {
        let mut body = Vec::new();
        if let Some(slot) = self.reply_due.take() {
            let Slot {
                sequence,
                status: (code, value),
                ..
            } = self.slots[slot];
            put(&mut body, &[(code as u64, 4), (0, 4), (value as u64, 8)]);
            return Some(self.header(REPLY, slot, sequence).write(&body));
        }
        body.extend([1, SLOTS as u8, TENSORS as u8, RANK_CAP as u8]);
        put(&mut body, &[(MESSAGE_LEN.into(), 4)]);
        let is_used = self.slots.iter().any(|slot| slot.sequence != 0);
        std::mem::take(&mut self.welcome_due)
            .then(|| self.header(WELCOME, 0, is_used.into()).write(&body))
    }

    /// A message that a lender might send next.
    fn draw(&self, input: &mut Input<'_>) -> Box<[u8]> {
        let kind = input.pick(&[
            CALL, CALL, CALL, CALL, CALL, STAND, STAND, SYNC, RECALL, HELLO,
        ]);
        let kind = if self.lender == 0 && !input.one_in(8) {
            HELLO
        } else {
            kind
        };
        let slot = input.below(SLOTS);
        let step = if kind >= SYNC || input.one_in(16) {
            input.below(3) as u64
        } else {
            1
        };
        let mut header = self.header(kind, slot, self.slots[slot].sequence + step);
        let mut body = Vec::new();
        if kind == HELLO {
            header.lender = self.lender.wrapping_add_signed(input.pick(&[1, 5, 0, -1]));
            (header.borrower, header.sequence) =
                input.pick(&[(0, 0), (0, 0), (EPOCH, 0), (EPOCH, 1)]);
            body.extend([1, 0, 0, 0, 88, 0, 0, 0]);
        } else if kind == STAND {
            header.count = 1;
            record::draw(input, READ, (0, 0), &mut body);
        } else if kind == CALL {
            let note = input.bytes(9);
            put_padded(&mut body, note);
            (header.note_len, header.count) = (note.len(), input.pick(&[1, 1, 2, 2, 3, 3, 0, 4]));
            let standing = self
                .slots
                .iter()
                .position(|slot| slot.standing.is_some())
                .unwrap_or(0);
            for _ in 0..header.count {
                let place = input.pick(&[READ, WRITE, INLINE, PART]);
                record::draw(
                    input,
                    place,
                    (standing as u64, self.slots[standing].sequence),
                    &mut body,
                );
            }
        }
        header.write_damaged(&body, input)
    }
}

pub fn check(input: &mut Input<'_>) {
    let (memory, mut table) = (Memory::default(), Table::new());
    let mut borrower: Borrower<'_, Lines, SLOTS, TENSORS, 1, RANK_CAP> = Borrower::new(
        LINK,
        NonZeroU64::new(EPOCH).unwrap(),
        MESSAGE_LEN.into(),
        &mut table,
    );
    // SAFETY: the memory outlives the borrower, and nothing writes it.
    let region = unsafe {
        borrower.add_region(memory.region()).unwrap();
        memory.bytes()
    };
    let mut oracle = Oracle {
        welcome_due: true,
        ..Oracle::default()
    };
    loop {
        while let Some(sent) = borrower.poll().unwrap() {
            assert_eq!(Some(sent.to_vec()), oracle.poll());
        }
        assert_eq!(oracle.poll(), None);
        if input.is_empty() {
            return;
        }
        let message = oracle.draw(input);
        match (borrower.receive(&message), oracle.receive(&message)) {
            (Ok(Some(mut call)), Ok(Some((note, records)))) => {
                assert_eq!((call.note(), call.remaining()), (note, records.len()));
                for (record, block) in records {
                    let block = if record.place == INLINE {
                        record.inline
                    } else {
                        &region[block]
                    };
                    record.assert_gives(block, call.take());
                }
                call.reply(Status::new(ANSWER.0, ANSWER.1));
            }
            (Ok(None), Ok(None)) => {}
            (Err(error), Err(code)) if error.code() == code => {}
            (got, expected) => {
                let expected = expected.map(|call| call.is_some());
                panic!("{got:?}, not {expected:?}, for {message:02x?}");
            }
        }
    }
}
