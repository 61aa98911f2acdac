//! The `python` suite: an extension module, tested against the real frameworks.

pub mod build;
mod environment;
mod model;

use std::{ffi::OsStr, path::Path};

use anyhow::Result;
use dlport_tests::report::Report;
use dlport_tests::tools::{self, quietly};
pub use environment::interpreter;
use xshell::cmd;

/// The workspace locks the highest version that `dlport-std` accepts.
const LOWEST_PYO3: &str = "0.27.0";
const PYO3_BETWEEN: [&str; 2] = ["0.28.3", "0.29.3"];
const ORDINARY: [&str; 2] = ["-m", "not slow and not prepared"];

pub fn run(report: &mut Report) {
    if report
        .check("the frameworks install", interpreter)
        .is_none()
    {
        return;
    }
    report.check("clippy", clippy);
    report.check("examples in the docs", examples);
    if let Some(module) = report.check("the module builds", || build::release("module")) {
        report.check("frameworks and protocol", || {
            pytest(&module, &ORDINARY, &[])
        });
        report.check("round trips leak nothing", || {
            pytest(&module, &["-m", "slow"], &[])
        });
        report.check("a model's weights", || {
            let weights = model::weights()?;
            pytest(
                &module,
                &["test_safetensors.py"],
                &[("DLPORT_WEIGHTS", weights.as_os_str())],
            )
        });
        report.check("NumPy to Hexagon to PyTorch", || {
            tools::apt(&["qemu-user"])?;
            let firmware = crate::loans::hexagon()?.elf;
            pytest(
                &module,
                &["test_hexagon.py"],
                &[("DLPORT_FIRMWARE", firmware.as_os_str())],
            )
        });
    }
    report.check(
        &format!("pyo3 {LOWEST_PYO3}, debug build, stable ABI"),
        || {
            let manifest = build::manifest_on(LOWEST_PYO3)?;
            let module = build::wheel("lowest", &manifest, &["--features", "pyo3/abi3-py310"])?;
            pytest(&module, &ORDINARY, &[])
        },
    );
    for version in PYO3_BETWEEN {
        report.check(&format!("pyo3 {version} compiles"), || {
            let (sh, manifest) = (build::shell()?, build::manifest_on(version)?);
            quietly(cmd!(sh, "cargo check --manifest-path {manifest}"))
        });
    }
}

fn clippy() -> Result<()> {
    let sh = build::shell()?;
    quietly(cmd!(sh, "cargo clippy --locked --workspace -- -D warnings"))
}

fn examples() -> Result<()> {
    let sh = build::shell()?;
    sh.change_dir(tools::root());
    tools::tests_pass(cmd!(
        sh,
        "cargo test --locked -p dlport-std --features pyo3 --doc python"
    ))
}

/// Fails if no test is selected, too.
fn pytest(module: &Path, selection: &[&str], variables: &[(&str, &OsStr)]) -> Result<()> {
    let (sh, python) = (build::shell()?, interpreter()?);
    let command = cmd!(sh, "{python} -m pytest {selection...}");
    quietly(
        command
            .env("PYTHONPATH", module)
            .envs(variables.iter().copied()),
    )
}
