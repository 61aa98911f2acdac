//! Builds each feature alone, and the features together on the oldest Rust that the manifests state.

use std::{collections::BTreeMap, env};

use anyhow::{Context, Result, ensure};
use dlport_tests::report::Report;
use dlport_tests::tools::{self, quietly};
use serde::Deserialize;
use xshell::cmd;

use crate::api::CRATES;

/// candle-core 0.11 states no minimum, and uses intrinsics that Rust 1.88 lacks.
const NEEDS_NEWER_RUST: &str = "candle-0_11";

#[derive(Deserialize)]
struct Package {
    name: String,
    rust_version: Option<String>,
    features: BTreeMap<String, Vec<String>>,
}

pub fn run(report: &mut Report) {
    for package in report
        .check("read the manifests", packages)
        .unwrap_or_default()
    {
        let name = &package.name;
        let mut features: Vec<_> = package.features.keys().map(String::as_str).collect();
        features.retain(|&feature| feature != "default");
        for feature in [""].iter().chain(&features) {
            report.check(&format!("{name} with only [{feature}]"), || {
                lint(&package.with_only(feature))
            });
        }
        features.retain(|&feature| feature != NEEDS_NEWER_RUST);
        for features in ["", &features.join(",")] {
            report.check(
                &format!("{name} on its oldest Rust, with [{features}]"),
                || package.check_on_oldest_rust(features),
            );
        }
    }
    report.check("a no_std crate that turns on thiserror-no-std/std", || {
        lint(&[
            "--manifest-path=tests/downstream/Cargo.toml",
            "--target-dir=target",
        ])
    });
}

fn packages() -> Result<Vec<Package>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }
    let sh = tools::shell()?;
    let json = cmd!(sh, "cargo metadata --no-deps --format-version 1").read()?;
    let Metadata { mut packages } = serde_json::from_str(&json)?;
    packages.retain(|package| CRATES.contains(&package.name.as_str()));
    ensure!(packages.len() == CRATES.len(), "a crate is missing");
    Ok(packages)
}

impl Package {
    fn with_only<'a>(&'a self, features: &'a str) -> [&'a str; 5] {
        ["-p", &self.name, "--no-default-features", "-F", features]
    }

    fn check_on_oldest_rust(&self, features: &str) -> Result<()> {
        let version = self.rust_version.as_ref().context("no rust-version")?;
        let bin = tools::conda("rust-minimum", &[&format!("rust={version}")])?.join("bin");
        let (sh, selection) = (tools::shell()?, self.with_only(features));
        quietly(
            cmd!(sh, "{bin}/cargo check --locked {selection...}")
                // The toolchain's linker lies beside it.
                .env("PATH", format!("{}:{}", bin.display(), env::var("PATH")?))
                .env("RUSTC", bin.join("rustc"))
                .env("CARGO_TARGET_DIR", tools::scratch("minimum-rust")?)
                .env("CARGO_PROFILE_DEV_DEBUG", "0"),
        )
    }
}

fn lint(arguments: &[&str]) -> Result<()> {
    let sh = tools::shell()?;
    quietly(cmd!(
        sh,
        "cargo clippy --locked {arguments...} -- -D warnings"
    ))
}
