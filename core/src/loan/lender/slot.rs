//! One place in a lender's table, and what comes back out of it.

use core::{fmt, mem::ManuallyDrop, num::NonZeroU64};

use crate::loan::region::{Block, Regions, Upkeep};
use crate::loan::values::ReplyNote;
use crate::loan::{Cache, Carved, Status};
use crate::{Error, ErrorKind};

/// Names one call or standing loan of a [`Lender`](super::Lender), until it has been taken back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Ticket {
    pub(super) link: u32,
    pub(super) epoch: u64,
    pub(super) borrower: NonZeroU64,
    pub(super) serial: u64,
    pub(super) slot: u8,
}

impl Ticket {
    /// The epoch of the borrower that it was lent to.
    pub const fn borrower_epoch(self) -> NonZeroU64 {
        self.borrower
    }
}

/// Where the buffers of a [`Ticket`] are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum LoanState {
    /// With the borrower, or on their way.
    Lent,
    /// The borrower restarted, and its hardware may still be using them. See
    /// [`Lender::release_quarantine`](super::Lender::release_quarantine).
    Quarantined,
    /// Ready for [`Lender::take`](super::Lender::take).
    Home,
}

/// A buffer and the part of it that the borrower may use.
pub(super) struct Loan<B> {
    pub(super) buffer: B,
    pub(super) block: Block,
    pub(super) writable: bool,
}

/// It leaves out the buffer, whose own `Debug` might read the bytes.
impl<B> fmt::Debug for Loan<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loan")
            .field("block", &self.block)
            .field("writable", &self.writable)
            .finish_non_exhaustive()
    }
}

/// The buffers of one call, filled from the front.
pub(super) type Loans<B, const TENSORS: usize> = [Option<Loan<B>>; TENSORS];

/// A call or standing loan that has been sent and not taken back.
#[derive(Debug)]
pub(super) struct InFlight<B, const TENSORS: usize> {
    pub(super) ticket: Ticket,
    pub(super) state: LoanState,
    pub(super) status: Status,
    pub(super) note: ReplyNote,
    pub(super) standing: bool,
    pub(super) recalled: bool,
    pub(super) query_due: bool,
    pub(super) interrupted: bool,
    /// Never dropped in place: a buffer's drop could hand lent memory to someone else.
    pub(super) loans: ManuallyDrop<Loans<B, TENSORS>>,
}

#[derive(Debug)]
pub(super) struct Slot<B, const TENSORS: usize> {
    /// The last sequence sent to the current borrower.
    pub(super) sequence: u64,
    pub(super) call: Option<InFlight<B, TENSORS>>,
}

impl<B, const TENSORS: usize> Slot<B, TENSORS> {
    pub(super) const fn new() -> Self {
        Self {
            sequence: 0,
            call: None,
        }
    }

    pub(super) fn lent(&mut self) -> Option<&mut InFlight<B, TENSORS>> {
        self.call
            .as_mut()
            .filter(|call| call.state == LoanState::Lent)
    }

    pub(super) fn loans(&self) -> impl Iterator<Item = &Loan<B>> {
        self.call
            .iter()
            .flat_map(|call| call.loans.iter().flatten())
    }

    /// Notes that the borrower is gone, and that the newest one known has `epoch`.
    pub(super) fn orphan(&mut self, epoch: u64) {
        self.sequence = 0;
        let has_buffers = self.loans().next().is_some();
        if let Some(call) = self.lent() {
            call.state = if has_buffers {
                LoanState::Quarantined
            } else {
                LoanState::Home
            };
            call.status = ErrorKind::PeerRestarted { epoch }.into();
            call.interrupted = call.loans.iter().flatten().any(|loan| loan.writable);
        }
    }

    /// Empties the slot if its call is home and the borrower's writes can be made visible.
    pub(super) fn take<C: Cache, const REGIONS: usize>(
        &mut self,
        regions: &mut Regions<C, REGIONS>,
    ) -> Result<Option<Returned<B, TENSORS>>, Error> {
        if !matches!(&self.call, Some(call) if call.state == LoanState::Home) {
            return Ok(None);
        }
        for loan in self.loans().filter(|loan| loan.writable) {
            regions.upkeep(Upkeep::Invalidate, loan.block)?;
        }
        Ok(self.call.take().map(|call| Returned {
            status: call.status,
            note: call.note,
            interrupted: call.interrupted,
            loans: ManuallyDrop::into_inner(call.loans),
        }))
    }
}

/// Whether any slot has a loan inside `memory`.
pub(super) fn lends<B, const TENSORS: usize>(slots: &[Slot<B, TENSORS>], memory: Block) -> bool {
    slots
        .iter()
        .flat_map(Slot::loans)
        .any(|loan| loan.block.overlaps(memory))
}

/// A call that has come home. It iterates over the buffers in the order that they were lent.
#[derive(Debug)]
#[must_use = "it holds the buffers"]
pub struct Returned<B = Carved, const TENSORS: usize = 8> {
    pub(super) status: Status,
    pub(super) note: ReplyNote,
    pub(super) interrupted: bool,
    pub(super) loans: Loans<B, TENSORS>,
}

impl<B, const TENSORS: usize> Returned<B, TENSORS> {
    /// The borrower's answer, or why there was none.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The opaque bytes that the borrower [put in its reply](crate::loan::Call::set_reply_note).
    pub fn note(&self) -> &[u8] {
        self.note.as_slice()
    }

    /// Whether the borrower restarted while it could write to any of these buffers.
    pub fn may_be_half_written(&self) -> bool {
        self.interrupted
    }
}

impl<B, const TENSORS: usize> Iterator for Returned<B, TENSORS> {
    type Item = B;

    fn next(&mut self) -> Option<B> {
        self.loans
            .iter_mut()
            .find_map(Option::take)
            .map(|loan| loan.buffer)
    }
}
