//! How a lender follows its loans and takes them back.

use super::slot::Slot;
use super::{Lender, LoanState, Returned, Ticket};
use crate::loan::{Cache, Lend};
use crate::{Error, ErrorKind};

pub(super) fn slot_of<B, const TENSORS: usize>(
    slots: &mut [Slot<B, TENSORS>],
    ticket: Ticket,
) -> Result<&mut Slot<B, TENSORS>, Error> {
    let slot = slots.get_mut(usize::from(ticket.slot));
    let slot = slot.filter(|slot| slot.call.as_ref().is_some_and(|call| call.ticket == ticket));
    Ok(slot.ok_or(ErrorKind::UnknownTicket {
        serial: ticket.serial,
    })?)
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
    /// Every call and standing loan that has not been taken back.
    pub fn tickets(&self) -> impl Iterator<Item = (Ticket, LoanState)> {
        let calls = self.slots.iter().filter_map(|slot| slot.call.as_ref());
        calls.map(|call| (call.ticket, call.state))
    }

    /// Takes back the status and buffers of a call or standing loan, which frees its place in the
    /// table. It gives `None` until they are [home](LoanState::Home).
    ///
    /// # Errors
    /// The ticket is not live here, or a written buffer could not be invalidated. In that case
    /// everything stays in the table, and you can try again.
    pub fn take(&mut self, ticket: Ticket) -> Result<Option<Returned<B, TENSORS>>, Error> {
        slot_of(&mut self.slots, ticket)?.take(&mut self.regions)
    }

    /// Asks for a standing loan back. No new call can name it, and it comes home once the borrower
    /// has finished the calls that do. Asking again is harmless.
    ///
    /// # Errors
    /// The ticket is not live here, or is not a standing loan's.
    pub fn recall(&mut self, ticket: Ticket) -> Result<(), Error> {
        let call = slot_of(&mut self.slots, ticket)?
            .call
            .as_mut()
            .filter(|call| call.standing);
        let call = call.ok_or(ErrorKind::NotStanding {
            slot: ticket.slot.into(),
        })?;
        (call.recalled, call.query_due) = (true, true);
        Ok(())
    }
}
