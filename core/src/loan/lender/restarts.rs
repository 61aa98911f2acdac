//! How a lender meets each run of the borrower, and what it does about those that are gone.

use crate::atomic::{Ordering, fence};
use core::num::NonZeroU64;

use super::{Lender, LoanState};
use crate::loan::wire::{Header, Reader};
use crate::loan::{Cache, Lend, Limits};
use crate::{Error, ErrorKind};

impl<
    C: Cache,
    B: Lend,
    const CALLS: usize,
    const TENSORS: usize,
    const REGIONS: usize,
    const BUFFERS: usize,
> Lender<C, B, CALLS, TENSORS, REGIONS, BUFFERS>
{
    pub(super) fn greet(&mut self, header: &Header, body: &mut Reader<'_>) -> Result<(), Error> {
        let theirs = body.greeting()?;
        self.link
            .check_own(header.lender, header.sequence != 0 && !self.confirmed)?;
        if header.borrower <= self.given_up {
            // A hello tells an older borrower the epoch to exceed. Any other would answer it, for ever.
            self.link.greeting_due |= (1..self.link.peer).contains(&header.borrower);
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
        // The welcome returns what an earlier lender lent, so it orders accesses as a reply does.
        fence(Ordering::SeqCst);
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

    /// The epoch of the newest borrower that has been heard from, connected or not.
    pub fn peer_epoch(&self) -> Option<NonZeroU64> {
        NonZeroU64::new(self.link.peer)
    }

    /// Gives up on the borrower of this epoch, which has died or been powered off, and on all before
    /// it. What they held is quarantined. A borrower with a greater epoch is left alone, so a late
    /// notice of a crash does no harm.
    pub fn disconnect(&mut self, epoch: NonZeroU64) {
        self.given_up = self.given_up.max(epoch.get());
        if self.link.peer <= self.given_up {
            self.link.connected = false;
            self.quarantine();
        }
    }

    /// Brings home the [quarantined](LoanState::Quarantined) loans of the borrower of this epoch, and
    /// of all before it. [`Ticket::borrower_epoch`](super::Ticket::borrower_epoch) says whose a loan is.
    ///
    /// # Safety
    /// Each of those borrowers that has a loan in quarantine has stopped for good. So has every DMA
    /// transfer and accelerator that it started, and no dirty cache line of its own can still be
    /// written back.
    pub unsafe fn release_quarantine(&mut self, epoch: NonZeroU64) {
        fence(Ordering::SeqCst);
        for call in self.slots.iter_mut().filter_map(|slot| slot.call.as_mut()) {
            if call.state == LoanState::Quarantined && call.ticket.borrower <= epoch {
                call.state = LoanState::Home;
            }
        }
    }
}
