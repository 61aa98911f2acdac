//! A bare `DLTensor*`, which a caller lends to a closure for one call.

use std::{cell::Cell, ptr, rc::Rc};

use dlport::abi::DLTensor;

use super::Raised;

/// Cuts off every [`Lent`] that it gave when it is dropped.
pub(super) struct Loan(Lent);

/// Invariant: the tensor is live, or the pointer is NULL.
#[derive(Clone)]
pub(super) struct Lent(Rc<Cell<*const DLTensor>>);

impl Loan {
    /// # Safety
    /// The tensor must be live until the loan is dropped.
    pub(super) unsafe fn new(tensor: *const DLTensor) -> Self {
        Self(Lent(Rc::new(Cell::new(tensor))))
    }

    pub(super) fn lent(&self) -> Lent {
        self.0.clone()
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.0.set(ptr::null());
    }
}

impl Lent {
    pub(super) fn get(&self) -> Result<*const DLTensor, Raised> {
        let message = "the tensor was lent for a call that has returned";
        (Some(self.0.get()).filter(|tensor| !tensor.is_null()))
            .ok_or_else(|| Raised::untraced("ValueError", message))
    }

    pub(super) fn is_same_loan(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}
