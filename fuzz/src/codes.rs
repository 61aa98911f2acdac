//! The dtypes and devices of DLPack 1.4, written out again as plain tables.

use dlport::abi::DLDataType;

/// A dtype code's name, and the widths that it allows.
pub struct Family {
    pub name: &'static str,
    pub widths: &'static [u8],
}

const fn family(name: &'static str, widths: &'static [u8]) -> Family {
    Family { name, widths }
}

const INTEGERS: &[u8] = &[8, 16, 32, 64, 128, 1, 2, 3, 4, 5, 6, 7];

/// By code.
pub const FAMILIES: [Family; 19] = [
    family("int", INTEGERS),
    family("uint", INTEGERS),
    family("float", &[32, 16, 64, 128]),
    family("handle", &[64, 32]),
    family("bfloat", &[16]),
    family("complex", &[64, 32, 128]),
    family("bool", &[8]),
    family("float8_e3m4", &[8]),
    family("float8_e4m3", &[8]),
    family("float8_e4m3b11fnuz", &[8]),
    family("float8_e4m3fn", &[8]),
    family("float8_e4m3fnuz", &[8]),
    family("float8_e5m2", &[8]),
    family("float8_e5m2fnuz", &[8]),
    family("float8_e8m0fnu", &[8]),
    family("float6_e2m3fn", &[6]),
    family("float6_e3m2fn", &[6]),
    family("float4_e2m1fn", &[4]),
    family("bcomplex", &[32]),
];

pub const DEVICES: [(i32, &str); 19] = [
    (1, "cpu"),
    (2, "cuda"),
    (3, "cuda_host"),
    (4, "opencl"),
    (7, "vulkan"),
    (8, "metal"),
    (9, "vpi"),
    (10, "rocm"),
    (11, "rocm_host"),
    (12, "ext_dev"),
    (13, "cuda_managed"),
    (14, "oneapi"),
    (15, "webgpu"),
    (16, "hexagon"),
    (17, "maia"),
    (18, "trn"),
    (19, "tpu"),
    (20, "tpu_host"),
    (21, "ascend"),
];

pub const HOST_DEVICES: [i32; 5] = [1, 3, 11, 13, 20];

/// The number of the error that a dtype must be refused with, if any.
pub fn dtype_fault(dtype: DLDataType) -> Option<i32> {
    let Some(family) = FAMILIES.get(usize::from(dtype.code.0)) else {
        return Some(4);
    };
    if !family.widths.contains(&dtype.bits) {
        return Some(5);
    }
    let most_lanes = if family.name == "handle" { 1 } else { 32767 };
    (!(1..=most_lanes).contains(&dtype.lanes)).then_some(6)
}
