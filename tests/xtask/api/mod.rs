//! The `api` suite: holds the public items and the error numbers to their listings in `docs/`.

mod errors;

use std::path::PathBuf;

use anyhow::{Context, Result};
use dlport_tests::report::Report;
use dlport_tests::tools::{self, quietly};
use xshell::{Cmd, Shell, cmd};

pub const CRATES: [&str; 2] = ["dlport", "dlport-std"];

pub fn run(report: &mut Report, write: bool) {
    let Some(folder) = report.check("rustdoc JSON", || {
        document(&tools::shell()?, "-Zunstable-options --output-format json")
    }) else {
        return;
    };
    let json = |name: &str| folder.join(name.replace('-', "_")).with_extension("json");
    for name in CRATES {
        report.check(&format!("the public items of {name}"), || {
            let sh = tools::shell()?;
            let items = listing_cargo(&sh, "run")?.args(["--bin", "items"]);
            let items = items.arg(json(name)).read()?;
            compare(&format!("docs/api/{name}.txt"), &items, write)
        });
    }
    report.check("the error numbers", || {
        compare(errors::PAGE, &errors::page(&json("dlport"))?, write)
    });
    report.check("clippy", || {
        let sh = tools::shell()?;
        quietly(listing_cargo(&sh, "clippy")?.args(["--", "-D", "warnings"]))
    });
}

/// `cargo doc` of both crates with every feature, on the pinned toolchain. Gives the folder that it fills.
pub fn document(sh: &Shell, flags: &str) -> Result<PathBuf> {
    quietly(
        pinned_cargo(sh)?
            .args(["doc", "--no-deps", "--all-features"])
            .args(CRATES.iter().flat_map(|name| ["--package", name]))
            .env("RUSTDOCFLAGS", flags),
    )?;
    Ok(tools::scratch("rustdoc")?.join("doc"))
}

/// Has one target folder for this suite and `package`, so that candle is checked once.
pub fn pinned_cargo(sh: &Shell) -> Result<Cmd<'_>> {
    Ok(tools::cross_cargo(sh)?
        .env("CARGO_TARGET_DIR", tools::scratch("rustdoc")?)
        .env("CARGO_PROFILE_DEV_DEBUG", "0"))
}

/// Cargo in the workspace of the programs that print the listings.
fn listing_cargo<'a>(sh: &'a Shell, verb: &str) -> Result<Cmd<'a>> {
    let target = tools::scratch("api/target")?;
    let cargo = cmd!(
        sh,
        "cargo {verb} --quiet --locked --manifest-path tests/api/Cargo.toml --target-dir {target}"
    );
    Ok(cargo
        .env("CARGO_PROFILE_DEV_DEBUG", "0")
        .env("DLPORT_ROWS", errors::rows_file()?))
}

fn compare(file: &str, current: &str, write: bool) -> Result<()> {
    let (sh, current) = (tools::shell()?, format!("{current}\n"));
    if write {
        return Ok(sh.write_file(file, current)?);
    }
    quietly(cmd!(sh, "diff -U0 {file} -").stdin(current))
        .context("if the change is meant, run `cargo xtask api --write`")
}
