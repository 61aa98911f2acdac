//! The `python` suite.

use dlport_tests::report::Report;

pub fn run(report: &mut Report) {
    report.check("python", || -> anyhow::Result<()> {
        anyhow::bail!("not built")
    });
}
