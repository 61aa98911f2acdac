//! The loan suite's Hexagon firmware, driven from Python.

#[allow(dead_code, reason = "the loan suite uses the rest")]
#[path = "../../../xtask/loans/peer.rs"]
mod peer;

use std::{path::PathBuf, process::Command};

use dlport_std::{DType, Error, Tensor, host::Call, loan::Quantisation, python::Array};
use pyo3::{exceptions::PyRuntimeError, prelude::*};

fn failed(error: anyhow::Error) -> PyErr {
    PyRuntimeError::new_err(format!("{error:#}"))
}

#[pyclass(frozen)]
pub struct Hexagon(peer::Peer);

#[pymethods]
impl Hexagon {
    #[new]
    fn new(firmware: PathBuf) -> PyResult<Self> {
        let mut qemu = Command::new("qemu-hexagon");
        qemu.arg(firmware);
        peer::Peer::start(qemu).map(Self).map_err(failed)
    }

    /// A tensor in the region that both sides map.
    fn zeros(&self, dtype: &str, shape: Vec<usize>) -> Result<Tensor, Error> {
        self.0.region.zeros(dtype.parse()?, &shape)
    }

    /// The inputs have a scale of 1, and the output of `scale`.
    fn convolve(
        &self,
        py: Python<'_>,
        inputs: [Array; 3],
        shape: Vec<usize>,
        scale: f32,
    ) -> Result<Tensor, Error> {
        // SAFETY: the test leaves the arrays alone until the call returns.
        let [image, kernels, bias] = inputs.map(|array| unsafe { array.into_tensor() });
        let scaled = |scale: f32| Some(Quantisation::new(scale, 0));
        let call = Call::new(b"convolve")
            .read(&image?, scaled(1.0))
            .read(&kernels?, scaled(1.0))
            .read(&bias?, None)
            .write(self.0.region.zeros(DType::I8, &shape)?, scaled(scale));
        let ticket = self.0.host.submit(call)?;
        let mut reply = py.detach(|| peer::reply(ticket)).map_err(failed)?;
        match reply.next() {
            Some(output) if reply.status().is_ok() => Ok(output),
            _ => Err(failed(anyhow::anyhow!("Hexagon answered {:?}", reply.status())).into()),
        }
    }
}
