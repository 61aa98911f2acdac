//! The `loans` suite.

use dlport_tests::report::Report;

pub fn run(report: &mut Report) {
    report.check("loans", || -> anyhow::Result<()> {
        anyhow::bail!("not built")
    });
}
