//! A small model's real weights.

use std::path::PathBuf;

use anyhow::Result;
use dlport_tests::tools::{self, quietly};
use xshell::cmd;

use super::interpreter;

const CLIENT: &str = "huggingface_hub==2.8.0";
const MODEL: &str = "timm/resnet18.a1_in1k";
const FILE: &str = "model.safetensors";
const SHA256: &str = "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612";

/// ResNet-18's `safetensors` file, of 47 MB.
pub fn weights() -> Result<PathBuf> {
    let (sh, python) = (tools::shell()?, interpreter()?);
    let folder = tools::cached("resnet18", &[MODEL, SHA256], |folder| {
        let client = folder.join("client");
        quietly(cmd!(
            sh,
            "{python} -m pip install --no-compile --target {client} {CLIENT}"
        ))?;
        let download = cmd!(
            sh,
            "{python} {client}/bin/hf download {MODEL} {FILE} --local-dir {folder}"
        );
        quietly(download.env("PYTHONPATH", &client))?;
        let line = format!("{SHA256}  {}", folder.join(FILE).display());
        quietly(cmd!(sh, "sha256sum --check").stdin(line))
    })?;
    Ok(folder.join(FILE))
}
