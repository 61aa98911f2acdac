//! The `tvm-ffi` suite.

use dlport_tests::report::Report;

pub fn run(report: &mut Report) {
    report.check("tvm-ffi", || -> anyhow::Result<()> {
        anyhow::bail!("not built")
    });
}
