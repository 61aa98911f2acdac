//! The figure of a borrower: hello, receive, view and reply.

use super::{Figure, flash_above};
use crate::boards::Board;

pub(super) const FIGURES: &[Figure] = &[Figure {
    name: "loan_flash",
    board: Board::CortexM4,
    at_most: Some(8192),
    measure: |board| flash_above(board, "loan-footprint", "loan-footprint", "baseline"),
}];
