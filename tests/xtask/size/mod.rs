//! The `size` suite.

use dlport_tests::report::Report;

pub fn run(report: &mut Report, _json: bool) {
    report.check("size", || -> anyhow::Result<()> {
        anyhow::bail!("not built")
    });
}
