//! Putting a call together, and lending it.

use std::{collections::VecDeque, mem};

use dlport::Refused;
use dlport::loan::{self, LoanState, Quantisation};

use super::loaned::{
    Loaned, addresses, check_lendable, check_writable, layout_in_block, layout_within,
};
use super::shared::State;
use super::{Host, Standing, Ticket};
use crate::{Error, Tensor, TensorLayout};

/// A note and tensors for [`Host::submit`], in the order that the borrower will take them.
///
/// Tensors to read or write must be in one of the host's regions. Nothing is checked or lent until
/// the call is submitted.
#[derive(Debug)]
#[must_use = "nothing is lent until it is submitted"]
pub struct Call {
    note: Vec<u8>,
    arguments: Vec<(Argument, Option<Quantisation>)>,
    outputs: Vec<Tensor>,
}

#[derive(Debug)]
enum Argument {
    Read(Tensor),
    Inline(Tensor),
    /// The next of the call's outputs.
    Write,
}

impl Call {
    /// Starts a call. `note` reaches the borrower untouched.
    pub fn new(note: &[u8]) -> Self {
        Self {
            note: note.to_vec(),
            arguments: Vec::new(),
            outputs: Vec::new(),
        }
    }

    /// Adds a tensor to be read. You can go on reading it, but not write it until the reply.
    ///
    /// Any view of a [standing](Host::stand) tensor goes as a part of that loan.
    pub fn read(mut self, tensor: &Tensor, quantisation: Option<Quantisation>) -> Self {
        self.arguments
            .push((Argument::Read(tensor.clone()), quantisation));
        self
    }

    /// Adds a tensor to be read and written, which comes back in the [`Reply`](super::Reply). It
    /// must be the only handle to its storage, and its elements must not overlap.
    pub fn write(mut self, tensor: Tensor, quantisation: Option<Quantisation>) -> Self {
        self.arguments.push((Argument::Write, quantisation));
        self.outputs.push(tensor);
        self
    }

    /// Adds a small tensor from any memory, to be copied into the message. It arrives read-only.
    pub fn inline(mut self, tensor: &Tensor, quantisation: Option<Quantisation>) -> Self {
        self.arguments
            .push((Argument::Inline(tensor.clone()), quantisation));
        self
    }

    /// Gives back the tensors that were to be written.
    pub fn into_outputs(self) -> Vec<Tensor> {
        self.outputs
    }

    /// Lends every tensor and queues the message, or leaves the call as it was.
    fn lend(&mut self, state: &mut State) -> Result<loan::Ticket, dlport::Error> {
        let parts = Vec::from_iter(self.arguments.iter().map(|(argument, _)| match argument {
            Argument::Read(input) => standing_loan_of(state, input),
            _ => None,
        }));
        let mut draft = state.lender.call(&mut state.scratch, &self.note)?;
        let mut waiting = VecDeque::from(mem::take(&mut self.outputs));
        let mut add = |(&(ref argument, quantisation), part)| match (argument, part) {
            (Argument::Inline(input), _) => draft.inline(&input.raw_view(), quantisation),
            (Argument::Read(_), Some((standing, layout))) => {
                draft.part(standing, &layout, quantisation)
            }
            (Argument::Read(input), None) => {
                let layout = layout_in_block(input)?;
                Ok(draft.read(Loaned::new(input.clone(), false), &layout, quantisation)?)
            }
            (Argument::Write, _) => {
                let layout = layout_in_block(&waiting[0])?;
                check_writable(&mut waiting[0])?;
                let output = Loaned::new(waiting.pop_front().expect("it was just read"), true);
                draft
                    .write(output, &layout, quantisation)
                    .map_err(|refused| {
                        let error = refused.error();
                        waiting.push_front(*refused.into_inner().tensor);
                        error
                    })
            }
        };
        if let Err(error) = self.arguments.iter().zip(parts).try_for_each(&mut add) {
            let added = draft.cancel().filter_map(Loaned::into_output);
            self.outputs = added.chain(waiting).collect();
            return Err(error);
        }
        let (ticket, message) = draft.finish();
        state.outbox.push(message.to_vec());
        Ok(ticket)
    }
}

/// A standing loan that holds all of `tensor`, and the tensor's layout in it.
fn standing_loan_of(state: &State, tensor: &Tensor) -> Option<(loan::Ticket, TensorLayout)> {
    state.standing.iter().find_map(|(ticket, block)| {
        let layout = layout_within(tensor, block)?;
        (state.state_of(*ticket) == Some(LoanState::Lent)).then_some((*ticket, layout))
    })
}

impl Host {
    /// Lends a call's tensors and sends its message.
    ///
    /// # Errors
    /// No borrower is connected; the table is full; the call is past a [limit](loan::Limits); a
    /// tensor is in none of this host's regions; one to be written is shared or overlaps itself;
    /// or a cache hook failed. Nothing is lent, and the call is handed back.
    pub fn submit(&self, mut call: Call) -> Result<Ticket, Refused<Call>> {
        let lent = (self.0).update(|state| call.lend(state).map(|id| Ticket::new(self, id)));
        lent.map_err(|error| Refused::new(error, call))
    }

    /// Lends a tensor's whole storage to be read until the result is recalled or dropped. Calls that
    /// [read](Call::read) any view of it then need no cache upkeep for it.
    ///
    /// # Errors
    /// As for [`submit`](Self::submit).
    pub fn stand(&self, tensor: &Tensor) -> Result<Standing, Error> {
        let lent = self.0.update(|state| {
            check_lendable(tensor)?;
            let loaned = Loaned::new(tensor.clone(), false);
            let (id, message) = state.lender.stand(&mut state.scratch, loaned)?;
            state.outbox.push(message.to_vec());
            state.standing.push((id, addresses(tensor)));
            Ok(Standing(Ticket::new(self, id)))
        });
        lent.map_err(tensor.cannot("lend"))
    }
}
