//! What the two applications have done with each loan.

use dlport::loan::{Status, Ticket};
use dlport_fuzz::lent::LINE;

/// Every call and standing loan so far, by its number.
#[derive(Default)]
pub struct Ledger(pub Vec<Loan>);

/// One tensor of a call.
#[derive(Clone, Copy, Debug)]
pub struct Tensor {
    pub line: usize,
    pub is_writable: bool,
    /// The number of the loan that holds its buffer: another's, for a part.
    pub owner: usize,
}

#[derive(Debug)]
pub struct Loan {
    pub ticket: Ticket,
    pub tensors: Vec<Tensor>,
    pub is_standing: bool,
    pub is_accepted: bool,
    /// What the borrower's application answered.
    pub answer: Option<Status>,
    /// The handles through which the running borrower can reach it.
    pub handles: usize,
    /// Whether the hardware of a dead borrower may still be at work on it.
    pub is_pinned: bool,
    pub was_quarantined: bool,
    /// Whether a lender has taken its memory back.
    pub is_home: bool,
}

impl Loan {
    pub fn new(ticket: Ticket, tensors: Vec<Tensor>, is_standing: bool) -> Self {
        Self {
            ticket,
            tensors,
            is_standing,
            is_accepted: false,
            answer: None,
            handles: 0,
            is_pinned: false,
            was_quarantined: false,
            is_home: false,
        }
    }
}

/// What the buffers of loan `number` hold. The borrower writes the complement.
pub fn pattern(number: usize) -> [u8; LINE] {
    let bytes = (number as u32).to_le_bytes();
    std::array::from_fn(|at| bytes[at % 4] ^ at as u8)
}
