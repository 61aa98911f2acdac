//! The exchange rows: instructions for each operation, counted by callgrind.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dlport_tests::{report::Report, tools};
use xshell::cmd;

use super::Figure;

const REPEATS: u32 = 10_000;

/// Each row, and the most that it may cost as a share of dlpark's.
const LIMITS: [(&str, f64); 4] = [
    ("import", 1.0 / 3.0),
    ("export", 1.0),
    ("round_trip_slot", 0.4),
    ("round_trip_std", 0.7),
];

pub fn run(report: &mut Report) -> Vec<Figure> {
    let Some(program) = report.check("build the exchange benchmark", build) else {
        return Vec::new();
    };
    let mut figures = Vec::new();
    for (name, share) in LIMITS {
        report.check(name, || {
            let figure = Figure {
                name: name.into(),
                ours: instructions(&program, name, "dlport")?,
                peer: instructions(&program, name, "dlpark")?,
                peer_name: "dlpark".into(),
                unit: "instructions".into(),
                memcpy: None,
            };
            figures.push(figure.clone());
            figure.require(1.0 / share)
        });
    }
    figures
}

fn build() -> Result<PathBuf> {
    let sh = tools::shell()?;
    tools::apt(&["valgrind"])?;
    let target = tools::root().join("target");
    let package = [
        "--locked",
        "--manifest-path",
        "tests/benches/exchange/Cargo.toml",
    ];
    tools::quietly(cmd!(
        sh,
        "cargo clippy {package...} --target-dir {target} -- -D warnings"
    ))?;
    tools::quietly(cmd!(
        sh,
        "cargo build --release {package...} --target-dir {target}"
    ))?;
    Ok(target.join("release/exchange-bench"))
}

fn instructions(program: &Path, row: &str, side: &str) -> Result<f64> {
    let sh = tools::shell()?;
    let profile = tools::scratch("exchange")?.join(format!("{row}.{side}"));
    let repeats = REPEATS.to_string();
    tools::quietly(cmd!(
        sh,
        "valgrind --tool=callgrind --toggle-collect=counted --callgrind-out-file={profile} {program} {row} {side} {repeats}"
    ))?;
    let profile = sh.read_file(profile)?;
    let total: f64 = profile
        .lines()
        .find_map(|line| line.strip_prefix("totals: "))
        .context("no total")?
        .parse()?;
    ensure!(total > REPEATS.into(), "callgrind did not count the work");
    Ok((total / f64::from(REPEATS)).round())
}
