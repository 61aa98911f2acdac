//! The `abi` suite.

use dlport_tests::report::Report;

pub fn run(report: &mut Report) {
    report.check("abi", || -> anyhow::Result<()> {
        anyhow::bail!("not built")
    });
}
