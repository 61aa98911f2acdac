//! Reports what depending on the core costs a build, beside dlpark. No figure here is a budget.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result};
use dlport_tests::report::Report;
use dlport_tests::tools::{self, quietly};
use xshell::{Shell, cmd};

use super::project::Project;

pub fn run(report: &mut Report, outside: &Path) {
    let core = tools::root().join("core");
    // dlpark always needs `std`, and has no default features.
    let ours = ["--path", &core.to_string_lossy(), "--features", "std"];
    for (name, dependency) in [("dlport", &ours[..]), ("dlpark", &["dlpark@=0.10.0"])] {
        let figures = report.check(&format!("a clean build of {name}"), || {
            measure(&Project::new(outside, &format!("uses-{name}"), dependency)?.sh)
        });
        if let Some(figures) = figures {
            println!("{name}: {figures}");
        }
    }
}

fn measure(sh: &Shell) -> Result<String> {
    tools::apt(&["time"])?;
    quietly(cmd!(sh, "cargo fetch"))?;
    let format = "%e %U %S";
    quietly(cmd!(
        sh,
        "/usr/bin/time -o seconds -f {format} cargo build --offline --target-dir clean"
    ))?;
    let seconds = sh.read_file("seconds")?;
    let seconds: Result<Vec<f64>, _> = seconds.split_whitespace().map(str::parse).collect();
    let [wall, user, system] = *seconds?.first_chunk().context("no times")?;
    Ok(format!(
        "{} dependencies, {} of them linked; debug build in {wall:.1} s, {:.1} s of CPU",
        dependencies(sh, "normal,build")?,
        dependencies(sh, "normal,no-proc-macro")?,
        user + system,
    ))
}

/// The crates below the project and the one that it names.
fn dependencies(sh: &Shell, edges: &str) -> Result<usize> {
    let tree = cmd!(sh, "cargo tree --edges {edges} --prefix none --no-dedupe").read()?;
    Ok(tree.lines().skip(2).collect::<BTreeSet<_>>().len())
}
