//! The `python` suite.

mod environment;

use dlport_tests::report::Report;
pub use environment::interpreter;

pub fn run(report: &mut Report) {
    report.check("the frameworks install", interpreter);
}
