//! The figures of `exchange`: import, validate, read and export from a slot.

use anyhow::{Result, ensure};

use super::{Figure, flash_above};
use crate::boards::{self, Board};

pub(super) const FIGURES: &[Figure] = &[
    flash(Board::CortexM4, 3072),
    flash(Board::CortexM0, 4096),
    flash(Board::Hexagon, 4096),
    Figure {
        name: "exchange_stack",
        board: Board::CortexM4,
        at_most: Some(640),
        measure: painted_stack,
    },
    Figure {
        name: "second_type_flash",
        board: Board::CortexM4,
        at_most: None,
        measure: |board| added_by(board, "second-type", "::from_raw::"),
    },
    Figure {
        name: "second_rank_cap_flash",
        board: Board::CortexM4,
        at_most: None,
        measure: |board| added_by(board, "second-rank-cap", "dl_tensor::read"),
    },
];

const fn flash(board: Board, at_most: u64) -> Figure {
    Figure {
        name: "exchange_flash",
        board,
        at_most: Some(at_most),
        measure: |board| flash_above(board, "footprint", "exchange", "baseline"),
    }
}

/// What a program with two instances of `exchange` adds, if they share `validator`: the function
/// that the checks of an import are inlined into.
fn added_by(board: Board, bin: &str, validator: &str) -> Result<u64> {
    let symbols = boards::symbols(&board.build("footprint", bin)?.elf, &[])?;
    let copies = symbols
        .iter()
        .filter(|name| name.contains(validator))
        .count();
    ensure!(
        copies == 1,
        "{validator} is not one shared function: {copies} symbols name it"
    );
    flash_above(board, "footprint", bin, "exchange")
}

fn painted_stack(board: Board) -> Result<u64> {
    Ok(board.build("footprint", "stack")?.run()?.trim().parse()?)
}
