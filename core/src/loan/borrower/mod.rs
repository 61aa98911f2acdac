//! The borrowing end of a link.

mod accept;
mod borrowed;
mod call;
mod table;

use crate::atomic::{Ordering, fence};
use core::num::NonZeroU64;

pub use self::{
    borrowed::Borrowed,
    call::{Call, Responder},
    table::Table,
};
use super::link::Link;
use super::regions::Regions;
use super::values::ReplyNote;
use super::wire::{Header, Reader, kind};
use super::{Cache, Limits, Message, Region, Status};
use crate::{Error, ErrorKind, Refused};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Idle,
    /// Nothing is held, and the reply has yet to be sent.
    Answered,
    /// A call, or a standing loan that has been ended. It is answered once all is let go.
    Held,
    Standing,
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    /// The last sequence accepted or barred.
    sequence: u64,
    state: State,
}

impl Slot {
    fn holds(&self) -> bool {
        matches!(self.state, State::Held | State::Standing)
    }
}

/// The end of a link that borrows tensors. See the [module](super) for an example.
///
/// Give it every message that arrives with [`receive`](Self::receive), and send whatever
/// [`poll`](Self::poll) gives. `C` is the [`Cache`] of its regions, `CALLS` and `TENSORS` are those
/// of its [`Table`], and `N` is the rank cap of its tensors.
#[derive(Debug)]
pub struct Borrower<
    't,
    C: Cache,
    const CALLS: usize = 8,
    const TENSORS: usize = 8,
    const REGIONS: usize = 4,
    const N: usize = 8,
> {
    link: Link,
    max_message_len: u32,
    table: &'t Table<CALLS, TENSORS>,
    regions: Regions<C, REGIONS>,
    slots: [Slot; CALLS],
}

impl<'t, C: Cache, const CALLS: usize, const TENSORS: usize, const REGIONS: usize, const N: usize>
    Borrower<'t, C, CALLS, TENSORS, REGIONS, N>
{
    /// Starts the borrower of [`link`](super#links). `epoch` must be
    /// [greater than in any earlier run](super#epochs), and
    /// `max_message_len` is the most that the transport can deliver to it at once.
    pub fn new(
        link: u32,
        epoch: NonZeroU64,
        max_message_len: usize,
        table: &'t mut Table<CALLS, TENSORS>,
    ) -> Self {
        table.reset();
        Self {
            link: Link::new(link, epoch),
            max_message_len: u32::try_from(max_message_len).unwrap_or(u32::MAX),
            table,
            regions: Regions::new(),
            slots: [Slot {
                sequence: 0,
                state: State::Idle,
            }; CALLS],
        }
    }

    /// Registers shared memory, in which the lender may then name blocks.
    ///
    /// # Safety
    /// You make [the promise](Region#the-promise) about this memory and the peer.
    ///
    /// # Errors
    /// The id or the memory is registered already, the table is full, or the memory is not whole
    /// cache lines. The region is handed back.
    pub unsafe fn add_region(&mut self, region: Region<C>) -> Result<(), Refused<Region<C>>> {
        self.regions.add(region, |_| Ok(()))
    }

    /// Takes a region out.
    ///
    /// # Errors
    /// The id is unknown, or a loan in the region has not been answered by [`poll`](Self::poll).
    pub fn remove_region(&mut self, id: u16) -> Result<Region<C>, Error> {
        self.regions.remove(id, |memory| {
            self.table.any(|_, block| block.overlaps(memory))
        })
    }

    /// Whether a lender has been welcomed. It turns `false` when the lender restarts, and stays so
    /// until every call and tensor from before has been dropped.
    pub fn is_connected(&self) -> bool {
        self.link.connected
    }

    /// Takes one message from the lender, and gives a [`Call`] if it brought one.
    ///
    /// # Errors
    /// The message is malformed, late, repeated or from another link or epoch, or a block in it was
    /// refused. These are for logging: the link stays sound, and a refused call is answered by the next
    /// [`poll`](Self::poll).
    pub fn receive<'m>(&mut self, message: &'m [u8]) -> Result<Option<Call<'t, 'm, N>>, Error> {
        let (header, mut body) = Header::parse(message, self.link.id)?;
        match header.kind {
            kind::HELLO => return self.greet(&header, &mut body).map(|()| None),
            kind::CALL..=kind::RECALL => {}
            kind => return Err(ErrorKind::UnexpectedMessage { kind }.into()),
        }
        if let Err(error) = self.link.check_pair(header.borrower, header.lender) {
            self.link.greeting_due = true;
            return Err(error);
        }
        let index = usize::from(header.slot);
        let (Some(slot), Some(row)) = (self.slots.get_mut(index), self.table.rows.get(index))
        else {
            return Err(ErrorKind::UnknownSlot { slot: header.slot }.into());
        };

        let is_query = header.kind >= kind::SYNC;
        if is_query && header.sequence == slot.sequence && slot.sequence != 0 {
            slot.state = match slot.state {
                State::Idle => State::Answered,
                State::Standing if header.kind == kind::RECALL => State::Held,
                unchanged => unchanged,
            };
            return Ok(None);
        }
        if slot.holds() || header.sequence != slot.sequence.wrapping_add(1) {
            return Err(ErrorKind::StaleMessage {
                sequence: header.sequence,
            }
            .into());
        }

        // From here on this sequence is spent, and the row is answered once nothing in it is held.
        // That is so even if a cache hook unwinds.
        *slot = Slot {
            sequence: header.sequence,
            state: State::Held,
        };
        self.link.used = true;
        row.answer.set(ErrorKind::CallLost.into());
        row.answer.set_note(&ReplyNote::EMPTY);
        if is_query {
            return Ok(None);
        }
        // The lender's writes to the blocks come before the message that names them.
        fence(Ordering::SeqCst);
        let (note, entries) = self.accept(&header, &mut body, row).inspect_err(|&error| {
            row.clear();
            row.answer.set(error.into());
        })?;
        if header.kind == kind::CALL {
            return Ok(Some(Call::open(&row.answer, entries, note, body)));
        }
        row.answer.set(Status::OK);
        if let Some(slot) = self.slots.get_mut(index) {
            slot.state = State::Standing;
        }
        Ok(None)
    }

    fn greet(&mut self, header: &Header, body: &mut Reader<'_>) -> Result<(), Error> {
        self.link
            .check_own(header.borrower, header.sequence != 0 && self.link.peer == 0)?;
        // Even a refused hello is answered, so that the lender can tell why.
        self.link.greeting_due = true;
        body.greeting()?;
        if self.link.meet(header.lender)? {
            for slot in &mut self.slots {
                let state = if slot.holds() {
                    State::Held
                } else {
                    State::Idle
                };
                *slot = Slot { sequence: 0, state };
            }
        }
        Ok(())
    }

    /// Gives the next message to send. Call it until it gives `None`: at the start, after
    /// [`receive`](Self::receive), and after calls or tensors have been dropped.
    ///
    /// # Errors
    /// Nothing else is due, and a written block could not be cleaned. Its reply waits, since dirty
    /// lines could later overwrite the lender's data, and the next poll tries again.
    pub fn poll(&mut self) -> Result<Option<Message>, Error> {
        let mut header = Header {
            kind: kind::REPLY,
            slot: 0,
            count: 0,
            lender: self.link.peer,
            borrower: self.link.own,
            sequence: 0,
            link: self.link.id,
            note_len: 0,
        };
        let (mut idle, mut holds) = (Ok(None), false);
        for (slot, row) in self.slots.iter_mut().zip(&self.table.rows) {
            // Unconnected, no reply goes out, so a standing loan need not wait for its parts.
            let has_parts =
                || self.link.connected && self.table.any(|entry, _| entry.is_part_of(header.slot));
            if slot.state == State::Held && row.is_let_go() && !has_parts() {
                match accept::release(&mut self.regions, row) {
                    Ok(()) => slot.state = State::Answered,
                    Err(error) => idle = Err(error),
                }
            }
            if slot.state == State::Answered {
                slot.state = State::Idle;
                // What an earlier lender lent gets no reply: the welcome stands for it.
                if self.link.connected {
                    header.sequence = slot.sequence;
                    let (status, note) = (row.answer.get(), row.answer.note());
                    return Ok(Some(Message::reply(&header, status, &note)));
                }
            }
            holds |= slot.holds();
            header.slot = header.slot.wrapping_add(1);
        }
        if !self.link.greeting_due || (holds && !self.link.connected) {
            return idle;
        }
        self.link.greeting_due = false;
        self.link.connected = self.link.peer != 0;
        (header.kind, header.slot, header.sequence) = (kind::WELCOME, 0, self.link.used.into());
        let limits = Limits {
            calls: CALLS as u8,
            tensors: TENSORS as u8,
            rank: u8::try_from(N).unwrap_or(u8::MAX),
            message: self.max_message_len,
        };
        Ok(Some(Message::greeting(&header, limits)))
    }
}

/// Leaks the regions in which a call or tensor is still alive, so that they never dangle.
impl<C: Cache, const CALLS: usize, const TENSORS: usize, const REGIONS: usize, const N: usize> Drop
    for Borrower<'_, C, CALLS, TENSORS, REGIONS, N>
{
    fn drop(&mut self) {
        for row in self.table.rows.iter().filter(|row| row.is_let_go()) {
            // On failure the row keeps its blocks, and their regions leak.
            let _ = accept::release(&mut self.regions, row);
        }
        self.regions
            .drop_unused(|memory| self.table.any(|_, block| block.overlaps(memory)));
    }
}
