//! The `targets` suite.

use dlport_tests::report::Report;

pub fn run(report: &mut Report) {
    report.check("targets", || -> anyhow::Result<()> {
        anyhow::bail!("not built")
    });
}
