//! Decodes the defmt frames that a Cortex-M0 sends, with the decoder that users run.

use anyhow::Result;
use dlport_tests::tools;
use xshell::cmd;

use super::api::Api;
use crate::boards::{self, Board};

const DECODER: &str = "defmt-print@1.2.0";
const EXPECTED: &str = "programs/logging/expected.txt";

pub fn frames_decode() -> Result<()> {
    let sh = boards::shell()?;
    let root = tools::cached("defmt-print", &[DECODER], |root| {
        tools::quietly(cmd!(
            sh,
            "cargo install --debug --locked --root {root} {DECODER}"
        ))
    })?;
    let firmware = Board::CortexM0.build("logging", "logging")?;
    let frames = boards::run_to_end(&firmware.emulator(&[])?)?;
    let elf = &firmware.elf;
    let text = cmd!(sh, "{root}/bin/defmt-print -e {elf}")
        .stdin(frames)
        .read()?;
    let diff = cmd!(sh, "diff {EXPECTED} -").stdin(format!("{text}\n"));
    tools::quietly(diff)
}

/// The program names each public type and each cause of failure, so their text is in `EXPECTED`.
pub fn covers_everything() -> Result<()> {
    let api = Api::as_built_for("logging")?;
    api.require_uses(api.names("struct").chain(api.names("enum")))?;
    api.require_uses(api.variants("ErrorKind"))
}
