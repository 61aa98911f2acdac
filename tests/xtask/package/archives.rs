//! Makes the two packages, and checks what is in them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use dlport_tests::report::Report;
use dlport_tests::tools::{self, quietly};
use xshell::{Shell, cmd};

use super::project::Project;
use crate::api::{self, CRATES};

/// The page of an item that needs a feature, and that feature.
const BADGES: [(&str, &str); 3] = [
    ("dlport/loan/index.html", "loan"),
    ("dlport_std/python/index.html", "pyo3"),
    ("dlport_std/ndarray_0_17/index.html", "ndarray-0_17"),
];

pub fn run(report: &mut Report, outside: &Path) {
    let Some(packages) = report.check("cargo package", || Packages::make(outside)) else {
        return;
    };
    report.check("each package has the README and both licences", || {
        packages.hold_top_files()
    });
    report.check("handoff, from the packages", || packages.handoff(outside));
    report.check("every target in the packages compiles", || {
        let check = ["check", "--workspace", "--all-features", "--all-targets"];
        quietly(api::pinned_cargo(&packages.sh)?.args(check))
    });
    report.check("the packages' documentation has feature badges", || {
        packages.document()
    });
}

/// Both packages, unpacked as the members of a workspace.
struct Packages {
    /// Runs in that workspace.
    sh: Shell,
}

impl Packages {
    fn make(outside: &Path) -> Result<Self> {
        let (sh, target) = (tools::shell()?, outside.join("target"));
        // Together, since `dlport-std` cannot find an unpublished core in the registry.
        quietly(cmd!(
            sh,
            "cargo package --locked --allow-dirty -p dlport -p dlport-std --target-dir {target}"
        ))?;

        let packages = Self { sh };
        let sh = &packages.sh;
        sh.change_dir(sh.create_dir(outside.join("packages"))?);
        for name in CRATES {
            let version = env!("CARGO_PKG_VERSION");
            let archive = target.join(format!("package/{name}-{version}.crate"));
            sh.create_dir(name)?;
            // Without `--touch` the files look older than whatever an earlier run built.
            quietly(cmd!(
                sh,
                "tar -xf {archive} -C {name} --strip-components 1 --touch"
            ))?;
        }
        let workspace = format!("[workspace]\nresolver = \"3\"\nmembers = {CRATES:?}\n");
        sh.write_file("Cargo.toml", workspace + &packages.patch())?;
        sh.copy_file(tools::root().join("Cargo.lock"), "Cargo.lock")?;
        Ok(packages)
    }

    fn folder(&self, name: &str) -> PathBuf {
        self.sh.current_dir().join(name)
    }

    /// Stands in for the core's release on crates.io.
    fn patch(&self) -> String {
        let core = self.folder("dlport");
        format!("[patch.crates-io]\ndlport.path = {core:?}\n")
    }

    fn hold_top_files(&self) -> Result<()> {
        for name in CRATES {
            for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
                let original = tools::root().join(file);
                quietly(cmd!(self.sh, "cmp {name}/{file} {original}"))?;
            }
        }
        Ok(())
    }

    fn handoff(&self, outside: &Path) -> Result<()> {
        // As a configuration file, the patch is there before `cargo add` resolves anything.
        let config = outside.join("patched/.cargo/config.toml");
        self.sh.write_file(config, self.patch())?;
        let dlport_std = self.folder("dlport-std");
        let dependency = ["--path", &dlport_std.to_string_lossy()];
        let project = Project::new(&outside.join("patched"), "from-packages", &dependency)?;
        project
            .sh
            .set_var("CARGO_TARGET_DIR", outside.join("target"));
        project.run_handoff(&dlport_std)
    }

    /// As docs.rs does. `doctest` also pulls in the pages that only doctests include.
    fn document(&self) -> Result<()> {
        let html = api::document(&self.sh, "--cfg docsrs --cfg doctest")?;
        for (page, feature) in BADGES {
            let badge = format!("Available on <strong>crate feature <code>{feature}</code>");
            let found = self.sh.read_file(html.join(page))?.contains(&badge);
            ensure!(found, "{page} has no badge for {feature}");
        }
        Ok(())
    }
}
