//! What a lender gets back.

use core::iter::FusedIterator;

use super::slot::Loans;
use crate::loan::values::ReplyNote;
use crate::loan::{Carved, Status};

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

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len(), Some(self.len()))
    }
}

impl<B, const TENSORS: usize> ExactSizeIterator for Returned<B, TENSORS> {
    // The default has an assertion, which could link a panic.
    fn len(&self) -> usize {
        self.loans.iter().flatten().count()
    }
}

impl<B, const TENSORS: usize> FusedIterator for Returned<B, TENSORS> {}
