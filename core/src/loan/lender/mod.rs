//! The lending end of a link.

mod assemble;
mod carve;
mod draft;
mod memory;
mod restarts;
mod returned;
mod slot;
mod start;
mod tickets;

use crate::atomic::{Ordering, fence};
use core::num::NonZeroU64;

use self::carve::Extents;
pub use self::draft::Draft;
pub use self::returned::Returned;
use self::slot::Slot;
pub use self::tickets::{LoanState, Ticket};
use super::link::Link;
use super::regions::Regions;
use super::values::ReplyNote;
use super::wire::{Header, kind};
use super::{Cache, Carved, Lend, Limits, Message};
use crate::{Error, ErrorKind};

/// The end of a link that lends tensors. See the [module](super) for an example.
///
/// Give it every message that arrives with [`receive`](Self::receive), and send whatever
/// [`poll`](Self::poll) gives. `C` is the [`Cache`] of its regions and `B` the type of its buffers.
/// It has room for `CALLS` calls and standing loans of `TENSORS` tensors, each from 1 to 255, for
/// `REGIONS` regions, and for `BUFFERS` carved buffers.
///
/// Dropping it leaks the buffers that are still lent and the regions that are still in use.
#[derive(Debug)]
pub struct Lender<
    C: Cache,
    B: Lend = Carved,
    const CALLS: usize = 8,
    const TENSORS: usize = 8,
    const REGIONS: usize = 4,
    const BUFFERS: usize = 32,
> {
    link: Link,
    limits: Limits,
    /// Whether any borrower has confirmed that it holds nothing from an earlier run of ours.
    confirmed: bool,
    /// The greatest borrower epoch that `disconnect` has given up on.
    given_up: u64,
    /// How many tickets have been issued.
    tickets: u64,
    regions: Regions<C, REGIONS>,
    carved: Extents<BUFFERS>,
    slots: [Slot<B, TENSORS>; CALLS],
}

impl<
    C: Cache,
    B: Lend,
    const CALLS: usize,
    const TENSORS: usize,
    const REGIONS: usize,
    const BUFFERS: usize,
> Lender<C, B, CALLS, TENSORS, REGIONS, BUFFERS>
{
    /// Starts the lender of [`link`](super#links). `epoch` must be
    /// [greater than in any earlier run](super#epochs).
    pub const fn new(link: u32, epoch: NonZeroU64) -> Self {
        const { assert!(matches!((CALLS, TENSORS), (1..=255, 1..=255))) };
        Self {
            link: Link::new(link, epoch),
            limits: Limits::LENDER,
            confirmed: false,
            given_up: 0,
            tickets: 0,
            regions: Regions::new(),
            carved: Extents::new(),
            slots: [const { Slot::new() }; CALLS],
        }
    }

    /// What both ends can handle, or `None` while no borrower is connected.
    pub fn limits(&self) -> Option<Limits> {
        self.link.connected.then_some(self.limits)
    }

    /// Whether a borrower has answered, so that calls can be made.
    pub fn is_connected(&self) -> bool {
        self.link.connected
    }

    /// Takes one message from the borrower, and gives the ticket that it answers, if any. A restart
    /// of the borrower changes many at once, and shows in [`tickets`](Self::tickets).
    ///
    /// # Errors
    /// The message is malformed, late, repeated or from another link or epoch. These are for
    /// logging: no loan has changed. [`ErrorKind::EpochReused`] and [`ErrorKind::ProtocolVersion`]
    /// mean that the link cannot come up.
    pub fn receive(&mut self, message: &[u8]) -> Result<Option<Ticket>, Error> {
        let (header, mut body) = Header::parse(message, self.link.id)?;
        match header.kind {
            kind::WELCOME => return self.greet(&header, &mut body).map(|()| None),
            kind::REPLY => {}
            kind => return Err(ErrorKind::UnexpectedMessage { kind }.into()),
        }
        self.link.check_pair(header.lender, header.borrower)?;
        let status = body.status()?;
        let note = ReplyNote::new(body.padded(header.note_len)?)?;
        let slot = self.slots.get_mut(usize::from(header.slot));
        let slot = slot.ok_or(ErrorKind::UnknownSlot { slot: header.slot })?;
        let stale = ErrorKind::StaleMessage {
            sequence: header.sequence,
        };
        let is_named = slot.sequence == header.sequence;
        let call = slot.lent().filter(|_| is_named).ok_or(stale)?;
        // The borrower's accesses to the blocks come before its reply.
        fence(Ordering::SeqCst);
        (call.state, call.status, call.note) = (LoanState::Home, status, note);
        Ok(Some(call.ticket))
    }

    /// Gives the next message to send. Call it until it gives `None`: at the start, and after
    /// [`receive`](Self::receive), [`sync`](Self::sync) or [`recall`](Self::recall).
    pub fn poll(&mut self) -> Option<Message> {
        if self.link.greeting_due {
            self.link.greeting_due = false;
            let header = header(&self.link, kind::HELLO, 0, self.link.used.into());
            return Some(Message::greeting(&header, Limits::LENDER));
        }
        self.slots.iter_mut().find_map(|slot| {
            let sequence = slot.sequence;
            let call = slot.lent().filter(|call| call.query_due)?;
            call.query_due = false;
            let kind = if call.recalled {
                kind::RECALL
            } else {
                kind::SYNC
            };
            Some(Message::bare(&header(
                &self.link,
                kind,
                call.ticket.slot,
                sequence,
            )))
        })
    }

    /// Asks the borrower about everything in flight, and repeats the hello. Call it when a message
    /// may have been lost, for instance after a timeout, and again for as long as that is so.
    ///
    /// A finished call's reply is sent again, and one that never arrived comes home with
    /// [`ErrorKind::CallLost`]. A call that is still being worked on is left alone.
    pub fn sync(&mut self) {
        self.link.greeting_due = true;
        for call in self.slots.iter_mut().filter_map(Slot::lent) {
            call.query_due = true;
        }
    }
}

fn header(link: &Link, kind: u8, slot: u8, sequence: u64) -> Header {
    Header {
        kind,
        slot,
        count: 0,
        lender: link.own,
        borrower: link.peer,
        sequence,
        link: link.id,
        note_len: 0,
    }
}

impl<
    C: Cache,
    B: Lend,
    const CALLS: usize,
    const TENSORS: usize,
    const REGIONS: usize,
    const BUFFERS: usize,
> Drop for Lender<C, B, CALLS, TENSORS, REGIONS, BUFFERS>
{
    fn drop(&mut self) {
        for slot in &mut self.slots {
            // What cannot be taken stays in its slot, which never drops a buffer.
            drop(slot.take(&mut self.regions));
        }
        self.regions.drop_unused(|memory| {
            slot::lends(&self.slots, memory) || self.carved.overlapping(memory).is_some()
        });
    }
}
