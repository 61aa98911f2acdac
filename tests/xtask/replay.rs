//! Replay.

use dlport_tests::report::Report;

pub fn run(report: &mut Report, _file: &std::path::Path) {
    report.check("replay", || -> anyhow::Result<()> {
        anyhow::bail!("not built")
    });
}
