//! The exchange rows.

use dlport_tests::report::Report;

use super::{Figure, Mode};

pub fn run(report: &mut Report, _mode: Mode) -> Vec<Figure> {
    report
        .check("exchange", || anyhow::bail!("not built"))
        .unwrap_or_default()
}
