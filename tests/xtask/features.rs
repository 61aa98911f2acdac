//! Builds the core under each choice of features.

use anyhow::{Context, Result};
use dlport_tests::{report::Report, tools};
use serde_json::Value;
use xshell::cmd;

pub fn run(report: &mut Report) {
    let features = report
        .check("list the core's features", features)
        .unwrap_or_default();
    for feature in [String::new()].iter().chain(&features) {
        report.check(&format!("the core with only [{feature}]"), || {
            lint(&[
                "--package",
                "dlport",
                "--no-default-features",
                "--features",
                feature,
            ])
        });
    }
    report.check("a no_std crate that turns on thiserror-no-std/std", || {
        lint(&[
            "--manifest-path",
            "tests/downstream/Cargo.toml",
            "--target-dir",
            "target",
        ])
    });
}

fn features() -> Result<Vec<String>> {
    let sh = tools::shell()?;
    let metadata: Value =
        serde_json::from_str(&cmd!(sh, "cargo metadata --no-deps --format-version 1").read()?)?;
    let core = metadata["packages"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|package| package["name"] == "dlport");
    let features = core
        .and_then(|core| core["features"].as_object())
        .context("no such package")?;
    Ok(features
        .keys()
        .filter(|&name| name != "default")
        .cloned()
        .collect())
}

fn lint(arguments: &[&str]) -> Result<()> {
    let sh = tools::shell()?;
    tools::quietly(cmd!(
        sh,
        "cargo clippy --locked {arguments...} -- -D warnings"
    ))
}
