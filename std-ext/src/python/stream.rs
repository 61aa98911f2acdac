//! The protocol's stream numbers, whose meaning depends on the device.

#![forbid(unsafe_code)]

use std::num::NonZeroUsize;

use dlport::{Device, DeviceType};
use pyo3::{exceptions::PyValueError, prelude::*};

/// The stream on which a consumer will use a tensor.
///
/// | Python | CUDA | ROCm | Other devices | CPU |
/// |---|---|---|---|---|
/// | `None` | `Default` | `Default` | `Default` | `Default` |
/// | -1 | `Unsynchronized` | `Unsynchronized` | `Unsynchronized` | refused |
/// | 0 | refused | `Default` | refused | refused |
/// | 1 | `Default` | refused | refused | refused |
/// | 2 | `PerThread` | refused | refused | refused |
/// | above 2 | `Handle` | `Handle` | `Handle` | refused |
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stream {
    /// The device's default stream, which on CUDA is the legacy one.
    #[default]
    Default,
    /// CUDA's default stream for the calling thread.
    PerThread,
    /// The consumer orders the work itself, and the producer must not wait.
    Unsynchronized,
    /// The address of a stream, such as a `cudaStream_t`, as the consumer gave it.
    Handle(NonZeroUsize),
}

impl Stream {
    /// Reads the `stream` argument of `__dlpack__`.
    pub(super) fn decode(number: Option<i128>, device: Device) -> PyResult<Self> {
        use DeviceType::*;
        let Some(number) = number else {
            return Ok(Self::Default);
        };
        let stream = match (device.device_type(), number) {
            (Cpu, _) => None,
            (_, -1) => Some(Self::Unsynchronized),
            (Cuda | CudaHost | CudaManaged, 1) | (Rocm | RocmHost, 0) => Some(Self::Default),
            (Cuda | CudaHost | CudaManaged, 2) => Some(Self::PerThread),
            (_, ..=2) => None,
            _ => (usize::try_from(number).ok().and_then(NonZeroUsize::new)).map(Self::Handle),
        };
        stream.ok_or_else(|| PyValueError::new_err(format!("{device} has no stream {number}")))
    }

    /// The `stream` argument for `__dlpack__`. The CPU has no streams, so there it is `None`.
    pub(super) fn encode(self, device: Device) -> PyResult<Option<i128>> {
        let number = match self {
            _ if device.device_type() == DeviceType::Cpu => None,
            Self::Default => None,
            Self::PerThread => Some(2),
            Self::Unsynchronized => Some(-1),
            Self::Handle(address) => Some(address.get() as i128),
        };
        Self::decode(number, device).map(|_| number)
    }
}
