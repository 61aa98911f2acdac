//! Version numbers, flag bits, device types and dtype codes.

#![allow(non_upper_case_globals)]

/// The major version that this crate reads and writes.
pub const DLPACK_MAJOR_VERSION: u32 = 1;
/// The minor version that this crate writes.
pub const DLPACK_MINOR_VERSION: u32 = 4;

/// The consumer must not write the elements.
pub const DLPACK_FLAG_BITMASK_READ_ONLY: u64 = 1 << 0;
/// The elements are a copy that only the consumer has.
pub const DLPACK_FLAG_BITMASK_IS_COPIED: u64 = 1 << 1;
/// Each sub-byte element starts a new byte.
pub const DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED: u64 = 1 << 2;

/// A device type, known or not.
///
/// Where C enums may be one byte wide (Hexagon and little-endian bare-metal Arm), a C producer
/// leaves the upper three bytes as padding. There this crate reads one byte, and writes four.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct DLDeviceType(pub i32);

pub(crate) const SHORT_ENUMS: bool = cfg!(all(
    target_endian = "little",
    any(
        target_arch = "hexagon",
        all(
            target_arch = "arm",
            any(target_os = "none", target_os = "nuttx", target_os = "rtems")
        )
    )
));

/// A dtype code, known or not, as wide as the field that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct DLDataTypeCode(pub u8);

/// Ordinary host memory.
pub const kDLCPU: DLDeviceType = DLDeviceType(1);
/// A CUDA GPU.
pub const kDLCUDA: DLDeviceType = DLDeviceType(2);
/// Host memory pinned by CUDA.
pub const kDLCUDAHost: DLDeviceType = DLDeviceType(3);
/// An OpenCL device.
pub const kDLOpenCL: DLDeviceType = DLDeviceType(4);
/// A Vulkan buffer.
pub const kDLVulkan: DLDeviceType = DLDeviceType(7);
/// A Metal buffer.
pub const kDLMetal: DLDeviceType = DLDeviceType(8);
/// A Verilog simulator.
pub const kDLVPI: DLDeviceType = DLDeviceType(9);
/// An AMD GPU.
pub const kDLROCM: DLDeviceType = DLDeviceType(10);
/// Host memory pinned by ROCm.
pub const kDLROCMHost: DLDeviceType = DLDeviceType(11);
/// A device that the two sides agree on privately.
pub const kDLExtDev: DLDeviceType = DLDeviceType(12);
/// CUDA unified memory.
pub const kDLCUDAManaged: DLDeviceType = DLDeviceType(13);
/// oneAPI unified shared memory.
pub const kDLOneAPI: DLDeviceType = DLDeviceType(14);
/// A WebGPU buffer.
pub const kDLWebGPU: DLDeviceType = DLDeviceType(15);
/// A Hexagon DSP.
pub const kDLHexagon: DLDeviceType = DLDeviceType(16);
/// A MAIA accelerator.
pub const kDLMAIA: DLDeviceType = DLDeviceType(17);
/// A Trainium accelerator.
pub const kDLTrn: DLDeviceType = DLDeviceType(18);
/// A TPU.
pub const kDLTPU: DLDeviceType = DLDeviceType(19);
/// Host memory pinned for a TPU.
pub const kDLTPUHost: DLDeviceType = DLDeviceType(20);
/// An Ascend NPU.
pub const kDLAscend: DLDeviceType = DLDeviceType(21);

/// Signed integers of 1 to 8, 16, 32, 64 or 128 bits.
pub const kDLInt: DLDataTypeCode = DLDataTypeCode(0);
/// Unsigned integers of 1 to 8, 16, 32, 64 or 128 bits.
pub const kDLUInt: DLDataTypeCode = DLDataTypeCode(1);
/// IEEE floats of 16, 32, 64 or 128 bits.
pub const kDLFloat: DLDataTypeCode = DLDataTypeCode(2);
/// Opaque handles of 32 or 64 bits, in one lane.
pub const kDLOpaqueHandle: DLDataTypeCode = DLDataTypeCode(3);
/// The upper 16 bits of an `f32`.
pub const kDLBfloat: DLDataTypeCode = DLDataTypeCode(4);
/// Pairs of IEEE floats, 32, 64 or 128 bits in all.
pub const kDLComplex: DLDataTypeCode = DLDataTypeCode(5);
/// Booleans of 8 bits.
pub const kDLBool: DLDataTypeCode = DLDataTypeCode(6);
/// 8-bit floats in the `e3m4` format.
pub const kDLFloat8_e3m4: DLDataTypeCode = DLDataTypeCode(7);
/// 8-bit floats in the `e4m3` format.
pub const kDLFloat8_e4m3: DLDataTypeCode = DLDataTypeCode(8);
/// 8-bit floats in the `e4m3b11fnuz` format.
pub const kDLFloat8_e4m3b11fnuz: DLDataTypeCode = DLDataTypeCode(9);
/// 8-bit floats in the `e4m3fn` format.
pub const kDLFloat8_e4m3fn: DLDataTypeCode = DLDataTypeCode(10);
/// 8-bit floats in the `e4m3fnuz` format.
pub const kDLFloat8_e4m3fnuz: DLDataTypeCode = DLDataTypeCode(11);
/// 8-bit floats in the `e5m2` format.
pub const kDLFloat8_e5m2: DLDataTypeCode = DLDataTypeCode(12);
/// 8-bit floats in the `e5m2fnuz` format.
pub const kDLFloat8_e5m2fnuz: DLDataTypeCode = DLDataTypeCode(13);
/// 8-bit floats in the `e8m0fnu` format.
pub const kDLFloat8_e8m0fnu: DLDataTypeCode = DLDataTypeCode(14);
/// 6-bit floats in the `e2m3fn` format.
pub const kDLFloat6_e2m3fn: DLDataTypeCode = DLDataTypeCode(15);
/// 6-bit floats in the `e3m2fn` format.
pub const kDLFloat6_e3m2fn: DLDataTypeCode = DLDataTypeCode(16);
/// 4-bit floats in the `e2m1fn` format.
pub const kDLFloat4_e2m1fn: DLDataTypeCode = DLDataTypeCode(17);
/// Pairs of bfloat16, 32 bits in all.
pub const kDLBcomplex: DLDataTypeCode = DLDataTypeCode(18);
