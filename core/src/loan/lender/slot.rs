//! One place in a lender's table.

use core::{fmt, mem::ManuallyDrop};

use super::{LoanState, Returned, Ticket};
use crate::loan::block::Block;
use crate::loan::region::Upkeep;
use crate::loan::regions::Regions;
use crate::loan::values::ReplyNote;
use crate::loan::{Cache, Status};
use crate::{Error, ErrorKind};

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
