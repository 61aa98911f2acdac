//! The `pjrt` suite.

use dlport_tests::report::Report;

pub fn run(report: &mut Report) {
    report.check("pjrt", || -> anyhow::Result<()> {
        anyhow::bail!("not built")
    });
}
