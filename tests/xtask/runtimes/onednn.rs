//! The `onednn` suite.

use dlport_tests::report::Report;

pub fn run(report: &mut Report) {
    report.check("onednn", || -> anyhow::Result<()> {
        anyhow::bail!("not built")
    });
}
