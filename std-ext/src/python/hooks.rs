//! What only the owner of a device can do for a consumer.

#![forbid(unsafe_code)]

use dlport::Device;
use pyo3::prelude::*;

use super::{Array, Stream};
use crate::{Error, Tensor};

/// Synchronises and copies a [`Producer`](super::Producer)'s tensor. An error reaches the consumer
/// as it is, so refuse with `BufferError`.
pub trait Hooks: Send + Sync + 'static {
    /// Makes the consumer's `stream` wait for the work on `array`, before its memory is handed out.
    ///
    /// It is not called for [`Stream::Unsynchronized`]. A [copy](Self::copy) orders its own work.
    ///
    /// # Errors
    /// To end the export.
    fn synchronize(&self, py: Python<'_>, array: &Array, stream: Stream) -> PyResult<()>;

    /// Copies `array` to `device`, ready for use on the consumer's `stream` there.
    ///
    /// The result must have the same dtype and shape and no negative stride, and be one that
    /// [`Tensor::raw_view_mut`] would accept. The default synchronises and copies on the host.
    ///
    /// # Errors
    /// To end the export. The default refuses unless it can read `array` and `device` is the CPU.
    fn copy(
        &self,
        py: Python<'_>,
        array: &Array,
        device: Device,
        stream: Stream,
    ) -> PyResult<Tensor> {
        check_host_can_copy(array, device)?;
        self.synchronize(py, array, stream)?;
        Ok(array.to_tensor(py)?)
    }
}

fn check_host_can_copy(array: &Array, device: Device) -> Result<(), Error> {
    if array.device().is_host_readable() && device == Device::CPU {
        return Ok(());
    }
    Err(array.cannot(
        "export",
        format_args!("its producer cannot copy it to {device}"),
    ))
}

/// For a tensor that is ready, or that waits only for the object that it came from.
pub(super) struct NoHooks;

impl Hooks for NoHooks {
    fn synchronize(&self, py: Python<'_>, array: &Array, stream: Stream) -> PyResult<()> {
        array.ask_source_to_synchronize(py, stream)
    }
}
