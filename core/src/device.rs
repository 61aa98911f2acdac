//! Devices: raw code to checked value to name, and back.

#![forbid(unsafe_code)]

use core::{fmt, str::FromStr};

use crate::abi::{DLDevice, DLDeviceType, SHORT_ENUMS};
use crate::name::{Excerpt, Scanner, named_codes, pad};
use crate::{Error, ErrorKind};

named_codes! {
    /// A kind of device that DLPack 1.4 knows.
    pub enum DeviceType: DLDeviceType(i32) {
        /// Ordinary host memory.
        Cpu = kDLCPU, "cpu";
        /// A CUDA GPU.
        Cuda = kDLCUDA, "cuda";
        /// Host memory pinned by CUDA.
        CudaHost = kDLCUDAHost, "cuda_host";
        /// An OpenCL device.
        OpenCl = kDLOpenCL, "opencl";
        /// A Vulkan buffer.
        Vulkan = kDLVulkan, "vulkan";
        /// A Metal buffer.
        Metal = kDLMetal, "metal";
        /// A Verilog simulator.
        Vpi = kDLVPI, "vpi";
        /// An AMD GPU.
        Rocm = kDLROCM, "rocm";
        /// Host memory pinned by ROCm.
        RocmHost = kDLROCMHost, "rocm_host";
        /// A device that the two sides agree on privately.
        ExtDev = kDLExtDev, "ext_dev";
        /// CUDA unified memory.
        CudaManaged = kDLCUDAManaged, "cuda_managed";
        /// oneAPI unified shared memory.
        OneApi = kDLOneAPI, "oneapi";
        /// A WebGPU buffer.
        WebGpu = kDLWebGPU, "webgpu";
        /// A Hexagon DSP.
        Hexagon = kDLHexagon, "hexagon";
        /// A MAIA accelerator.
        Maia = kDLMAIA, "maia";
        /// A Trainium accelerator.
        Trainium = kDLTrn, "trn";
        /// A TPU.
        Tpu = kDLTPU, "tpu";
        /// Host memory pinned for a TPU.
        TpuHost = kDLTPUHost, "tpu_host";
        /// An Ascend NPU.
        Ascend = kDLAscend, "ascend";
    }
}

impl TryFrom<DLDeviceType> for DeviceType {
    type Error = Error;

    #[inline]
    fn try_from(DLDeviceType(raw): DLDeviceType) -> Result<Self, Error> {
        let code = if SHORT_ENUMS { raw & 0xff } else { raw };
        Self::from_raw(DLDeviceType(code)).ok_or(ErrorKind::UnknownDevice { code }.into())
    }
}

impl fmt::Display for DeviceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Where a tensor's memory is.
///
/// Names parse in either case and with spaces around their parts. A missing index is 0, and a
/// negative one is refused.
///
/// ```
/// use dlport::{Device, DeviceType};
///
/// let device: Device = " CUDA:1".parse()?;
/// assert_eq!(device, Device::new(DeviceType::Cuda, 1));
/// assert_eq!(device.to_string(), "cuda:1");
/// assert!(!device.is_host_readable());
/// # Ok::<(), dlport::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Device {
    device_type: DeviceType,
    id: i32,
}

impl Device {
    /// Ordinary memory.
    pub const CPU: Self = Self::new(DeviceType::Cpu, 0);

    /// The device of this type with index `id`.
    pub const fn new(device_type: DeviceType, id: i32) -> Self {
        Self { device_type, id }
    }

    /// The kind of device.
    pub const fn device_type(self) -> DeviceType {
        self.device_type
    }

    /// Which one of that kind. It is passed through as the producer gave it.
    pub const fn id(self) -> i32 {
        self.id
    }

    /// Whether this program may read the device's memory through a pointer.
    ///
    /// That holds for ordinary, pinned and CUDA managed memory, and in a build for Hexagon for
    /// Hexagon's.
    #[inline]
    pub const fn is_host_readable(self) -> bool {
        use DeviceType::*;
        match self.device_type {
            Cpu | CudaHost | CudaManaged | RocmHost | TpuHost => true,
            Hexagon => cfg!(target_arch = "hexagon"),
            _ => false,
        }
    }
}

impl TryFrom<DLDevice> for Device {
    type Error = Error;

    #[inline]
    fn try_from(raw: DLDevice) -> Result<Self, Error> {
        Ok(Self::new(raw.device_type.try_into()?, raw.device_id))
    }
}

impl From<Device> for DLDevice {
    #[inline]
    fn from(device: Device) -> Self {
        Self {
            device_type: device.device_type.into(),
            device_id: device.id,
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let start = Scanner::new(name);
        let parse_as = |&device_type: &DeviceType| {
            let mut rest = start;
            rest.take(device_type.name()).then_some(())?;
            rest.skip_spaces();
            let mut id = 0;
            if rest.take(":") {
                rest.skip_spaces();
                id = rest.number()?;
            }
            rest.is_done().then_some(Self::new(device_type, id))
        };
        (DeviceType::ALL.iter().find_map(parse_as)).ok_or_else(|| {
            ErrorKind::DeviceName {
                name: Excerpt::new(name),
            }
            .into()
        })
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        pad(f, |name| write!(name, "{}:{}", self.device_type, self.id))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Device {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{=str:a}:{=i32}", self.device_type.name(), self.id);
    }
}
