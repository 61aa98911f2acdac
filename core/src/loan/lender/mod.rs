//! The lending end of a link.

mod assemble;
mod draft;
mod memory;
mod slot;
mod tickets;

use core::num::NonZeroU64;
use core::sync::atomic::{Ordering, fence};

pub use self::draft::Draft;
use self::slot::Slot;
pub use self::slot::{LoanState, Returned, Ticket};
use super::link::Link;
use super::region::Regions;
use super::wire::{Header, Reader, kind};
use super::{Cache, Carved, Lend, Limits, Message};
use crate::{Error, ErrorKind};

/// The end of a link that lends tensors. See the [module](super) for an example.
///
/// Give it every message that arrives with [`receive`](Self::receive), and send whatever
/// [`poll`](Self::poll) gives. `C` is the [`Cache`] of its regions and `B` the type of its buffers.
/// It has room for `CALLS` calls and standing loans of `TENSORS` tensors, each from 1 to 255.
///
/// Dropping it leaks the buffers that are still lent and the regions that are still in use.
#[derive(Debug)]
pub struct Lender<
    C: Cache,
    B: Lend = Carved,
    const CALLS: usize = 8,
    const TENSORS: usize = 8,
    const REGIONS: usize = 4,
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
    slots: [Slot<B, TENSORS>; CALLS],
}

impl<C: Cache, B: Lend, const CALLS: usize, const TENSORS: usize, const REGIONS: usize>
    Lender<C, B, CALLS, TENSORS, REGIONS>
{
    /// Starts a lender. `epoch` must be [greater than in any earlier run](super#epochs).
    pub const fn new(epoch: NonZeroU64) -> Self {
        const { assert!(matches!((CALLS, TENSORS), (1..=255, 1..=255))) };
        Self {
            link: Link::new(epoch),
            limits: Limits::NONE,
            confirmed: false,
            given_up: 0,
            tickets: 0,
            regions: Regions::new(),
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
    /// The message is malformed, late, repeated or from another epoch. These are for logging: no
    /// loan has changed. [`ErrorKind::EpochReused`] and [`ErrorKind::ProtocolVersion`] mean that the
    /// link cannot come up.
    pub fn receive(&mut self, message: &[u8]) -> Result<Option<Ticket>, Error> {
        let (header, mut body) = Header::parse(message)?;
        match header.kind {
            kind::WELCOME => return self.greet(&header, &mut body).map(|()| None),
            kind::REPLY => {}
            kind => return Err(ErrorKind::UnexpectedMessage { kind }.into()),
        }
        self.link.check_pair(header.lender, header.borrower)?;
        let status = body.status()?;
        let slot = self.slots.get_mut(usize::from(header.slot));
        let slot = slot.ok_or(ErrorKind::UnknownSlot { slot: header.slot })?;
        let stale = ErrorKind::StaleMessage {
            sequence: header.sequence,
        };
        let is_named = slot.sequence == header.sequence;
        let call = slot.lent().filter(|_| is_named).ok_or(stale)?;
        // The borrower's accesses to the blocks come before its reply.
        fence(Ordering::SeqCst);
        (call.state, call.status) = (LoanState::Home, status);
        Ok(Some(call.ticket))
    }

    fn greet(&mut self, header: &Header, body: &mut Reader<'_>) -> Result<(), Error> {
        let theirs = body.greeting()?;
        self.link
            .check_own(header.lender, header.sequence != 0 && !self.confirmed)?;
        if header.borrower == self.given_up {
            return Err(ErrorKind::StaleEpoch {
                epoch: header.borrower,
            }
            .into());
        }
        if self.link.meet(header.borrower)? {
            self.quarantine();
        }
        if header.lender != self.link.own {
            self.link.greeting_due = true;
            return Ok(());
        }
        (self.link.connected, self.confirmed) = (true, true);
        self.limits = Limits {
            calls: theirs.calls.min(CALLS as u8),
            tensors: theirs.tensors.min(TENSORS as u8),
            ..theirs
        };
        Ok(())
    }

    fn quarantine(&mut self) {
        for slot in &mut self.slots {
            slot.orphan(self.link.peer);
        }
    }

    /// Gives the next message to send. Call it until it gives `None`: at the start, and after
    /// [`receive`](Self::receive), [`sync`](Self::sync) or [`recall`](Self::recall).
    pub fn poll(&mut self) -> Option<Message> {
        if self.link.greeting_due {
            self.link.greeting_due = false;
            let header = header(&self.link, kind::HELLO, 0, self.link.used.into());
            return Some(Message::greeting(&header, Limits::NONE));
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

    /// Gives up on the borrower as if it had restarted, for one that has died or been powered off.
    /// What it held is quarantined, and only a borrower with a greater epoch can connect.
    pub fn disconnect(&mut self) {
        self.given_up = self.link.peer;
        self.link.connected = false;
        self.quarantine();
    }

    /// Brings every [quarantined](LoanState::Quarantined) loan home.
    ///
    /// # Safety
    /// Each borrower that has restarted or been disconnected so far has stopped for good. So has
    /// every DMA transfer and accelerator that it started, and no dirty cache line of its own can
    /// still be written back.
    pub unsafe fn release_quarantine(&mut self) {
        fence(Ordering::SeqCst);
        for call in self.slots.iter_mut().filter_map(|slot| slot.call.as_mut()) {
            if call.state == LoanState::Quarantined {
                call.state = LoanState::Home;
            }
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
    }
}

impl<C: Cache, B: Lend, const CALLS: usize, const TENSORS: usize, const REGIONS: usize> Drop
    for Lender<C, B, CALLS, TENSORS, REGIONS>
{
    fn drop(&mut self) {
        for slot in &mut self.slots {
            // What cannot be taken stays in its slot, which never drops a buffer.
            drop(slot.take(&mut self.regions));
        }
        self.regions
            .leak_in_use(|memory| slot::lends(&self.slots, memory));
    }
}
