//! The `package` suite: both crates as someone outside the checkout gets them.

mod archives;
mod cost;
mod features;
mod project;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use dlport_tests::report::Report;
use dlport_tests::tools::{self, quietly};
use project::Project;
use xshell::{TempDir, cmd};

pub fn run(report: &mut Report) {
    if let Some((_guard, outside)) = &report.check("a folder outside the checkout", outside) {
        archives::run(report, outside);
        report.check("handoff, from a git URL", || {
            let (sh, repository) = (tools::shell()?, outside.join("repository"));
            // A commit of the working tree, so that uncommitted changes are tested too.
            quietly(cmd!(sh, "git init {repository}"))?;
            let git = || cmd!(sh, "git --git-dir {repository}/.git --work-tree .");
            quietly(git().args(["add", "--all"]))?;
            let author = ["-c", "user.name=xtask", "-c", "user.email="];
            quietly(
                git()
                    .args(author)
                    .args(["commit", "--no-gpg-sign", "-m", "Snapshot"]),
            )?;

            let url = format!("file://{}", repository.display());
            Project::new(outside, "from-git", &["dlport-std", "--git", &url])?
                .run_handoff(&tools::root().join("std-ext"))
        });
        cost::run(report, outside);
    }
    features::run(report);
}

/// Its name is new each time: cargo caches the packaged core under the path that it came from, and
/// would verify `dlport-std` against an earlier run's.
fn outside() -> Result<(TempDir, PathBuf)> {
    let sh = tools::shell()?;
    let guard = sh.create_temp_dir()?;
    let folder = sh.create_dir(guard.path().join(fastrand::u64(..).to_string()))?;
    ensure!(
        !folder.starts_with(tools::root()),
        "TMPDIR lies in the checkout"
    );
    Ok((guard, folder))
}
