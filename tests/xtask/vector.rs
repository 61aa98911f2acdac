//! The `vector` suite.

use dlport_tests::report::Report;

pub fn run(report: &mut Report) {
    report.check("vector", || -> anyhow::Result<()> {
        anyhow::bail!("not built")
    });
}
