//! The python rows.

use dlport_tests::report::Report;

use super::{Figure, Mode};

pub fn run(report: &mut Report, _mode: Mode) -> Vec<Figure> {
    report
        .check("python", || anyhow::bail!("not built"))
        .unwrap_or_default()
}
