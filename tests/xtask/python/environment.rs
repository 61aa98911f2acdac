//! The pinned Python in which the frameworks run.

use std::path::PathBuf;

use anyhow::Result;
use dlport_tests::tools::{self, TVM_FFI, quietly};
use xshell::cmd;

const CONDA: [&str; 4] = ["python=3.12", "pip", "numpy=2.4.6", "pytorch-cpu=2.13.0"];
const REQUIREMENTS: &str = include_str!("../../python/requirements.txt");

/// An interpreter with NumPy, PyTorch, JAX, PyArrow, TVM-FFI, safetensors, maturin and pytest.
pub fn interpreter() -> Result<PathBuf> {
    let sh = tools::shell()?;
    let wheels: Vec<_> = (REQUIREMENTS.lines())
        .filter(|line| !line.starts_with('#'))
        .chain([TVM_FFI])
        .collect();
    let prefix = tools::cached("python", &[&CONDA[..], &wheels].concat(), |prefix| {
        let python = prefix.join("bin/python");
        quietly(cmd!(
            sh,
            "micromamba create -y -p {prefix} -c conda-forge --no-pyc {CONDA...}"
        ))?;
        quietly(cmd!(
            sh,
            "{python} -m pip install --no-deps --no-compile {wheels...}"
        ))
    })?;
    Ok(prefix.join("bin/python"))
}
