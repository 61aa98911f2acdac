//! The `adapters` suite.

use dlport_tests::report::Report;

pub fn run(report: &mut Report) {
    report.check("adapters", || -> anyhow::Result<()> {
        anyhow::bail!("not built")
    });
}
