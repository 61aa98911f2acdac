//! A new project with one dependency, made as a user would make it.

use std::path::Path;

use anyhow::{Result, ensure};
use dlport_tests::tools::{self, quietly};
use xshell::{Shell, cmd};

pub struct Project {
    /// Runs in the project.
    pub sh: Shell,
}

impl Project {
    /// `dependency` holds the arguments of `cargo add`. Projects in one `folder` share a target.
    pub fn new(folder: &Path, name: &str, dependency: &[&str]) -> Result<Self> {
        let sh = tools::shell()?;
        sh.change_dir(folder);
        sh.set_var("CARGO_TARGET_DIR", folder.join("target"));
        quietly(cmd!(sh, "cargo new --vcs none {name}"))?;
        sh.change_dir(name);
        quietly(cmd!(sh, "cargo add {dependency...}"))?;
        Ok(Self { sh })
    }

    /// Makes the handoff example of this `dlport-std` the project's program, and runs it.
    pub fn run_handoff(&self, dlport_std: &Path) -> Result<()> {
        let sh = &self.sh;
        sh.copy_file(dlport_std.join("examples/handoff.rs"), "src/main.rs")?;
        let printed = cmd!(sh, "cargo run --quiet").read()?;
        for step in ["the same address", "copied to row-major", "extent -3"] {
            ensure!(printed.contains(step), "no {step:?} in:\n{printed}");
        }
        Ok(())
    }
}
