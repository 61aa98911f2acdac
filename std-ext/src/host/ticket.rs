//! Waiting for a loan, and what comes back.

use std::{iter::FusedIterator, num::NonZeroU64, time::Duration, vec};

use dlport::loan::{self, LoanState, Status};

use super::{Host, loaned::Loaned, shared::State};
use crate::{Error, Tensor};

/// A loan in flight. The host keeps its tensors, so nothing done to the ticket can end the loan.
///
/// Dropping it drops the tensors once they are home. Forgetting it leaks them, with their place in
/// the table.
#[derive(Debug)]
#[must_use = "only `wait` gives the outputs back"]
pub struct Ticket {
    host: Host,
    id: loan::Ticket,
}

impl Ticket {
    pub(super) fn new(host: &Host, id: loan::Ticket) -> Self {
        let host = host.clone();
        Self { host, id }
    }

    /// Where the tensors are, or `None` once [`wait`](Self::wait) has given them back.
    pub fn state(&self) -> Option<LoanState> {
        self.host.0.lock().state_of(self.id)
    }

    /// The epoch of the borrower that they were lent to.
    pub fn borrower_epoch(&self) -> NonZeroU64 {
        self.id.borrower_epoch()
    }

    /// Waits for the tensors to come home. It gives `None` if the time runs out first: they are
    /// then still lent or [quarantined](Self::state), and you can wait again.
    ///
    /// # Errors
    /// The reply was taken already. Or an output could not be invalidated, and you can try again.
    pub fn wait(&mut self, timeout: Duration) -> Result<Option<Reply>, Error> {
        let is_back =
            |state: &State| matches!(state.state_of(self.id), None | Some(LoanState::Home));
        let taken = self.host.0.wait(timeout, is_back).lender.take(self.id);
        let returned = taken.map_err(|cause| Error::new("cannot take the reply", cause))?;
        Ok(returned.map(|returned| Reply {
            status: returned.status(),
            note: returned.note().to_vec(),
            may_be_half_written: returned.may_be_half_written(),
            outputs: Vec::from_iter(returned.filter_map(Loaned::into_output)).into_iter(),
        }))
    }

    /// Asks for the loan back, if it is a standing one.
    fn recall(&self, state: &mut State) {
        let index = state.standing.iter().position(|&(id, _)| id == self.id);
        if let Some((id, _)) = index.map(|index| state.standing.swap_remove(index)) {
            (state.lender.recall(id)).expect("a standing loan is not taken before its recall");
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.host.0.update(|state| {
            self.recall(state);
            if state.state_of(self.id).is_some() {
                state.abandoned.push(self.id);
            }
        });
    }
}

/// A tensor that the borrower keeps across calls, from [`Host::stand`]. Dropping this recalls it.
#[derive(Debug)]
#[must_use = "dropping it recalls the loan"]
pub struct Standing(pub(super) Ticket);

impl Standing {
    /// Whether the loan stands. It ends early if the borrower restarts, refuses it or never got it.
    /// Calls then lend the tensor each time, until you [`stand`](Host::stand) it again.
    pub fn is_lent(&self) -> bool {
        self.0.state() == Some(LoanState::Lent)
    }

    /// Asks for the tensor back. The reply comes once the calls that read it have finished.
    pub fn recall(self) -> Ticket {
        self.0.host.0.update(|state| self.0.recall(state));
        self.0
    }
}

/// How a call ended. It iterates over the tensors that were lent to be written, in their order.
#[derive(Debug)]
#[must_use = "it holds the outputs, and says whether they are good"]
pub struct Reply {
    status: Status,
    note: Vec<u8>,
    may_be_half_written: bool,
    outputs: vec::IntoIter<Tensor>,
}

impl Reply {
    /// The borrower's answer, or why there was none.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The opaque bytes that the borrower put in its reply.
    pub fn note(&self) -> &[u8] {
        &self.note
    }

    /// Whether the borrower restarted while it could write to the outputs.
    pub fn may_be_half_written(&self) -> bool {
        self.may_be_half_written
    }
}

impl Iterator for Reply {
    type Item = Tensor;

    fn next(&mut self) -> Option<Tensor> {
        self.outputs.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.outputs.size_hint()
    }
}

impl ExactSizeIterator for Reply {}

impl FusedIterator for Reply {}
