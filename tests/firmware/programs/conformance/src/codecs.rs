//! Raw code to checked value to name, and back.

use core::fmt::{Display, Write};

use dlport::{DType, Device, DeviceType, Error, ErrorKind, abi::*};

use crate::refusal;

fn text(value: impl Display) -> heapless::String<64> {
    let mut text = heapless::String::new();
    write!(text, "{value}").unwrap();
    text
}

pub fn run() {
    dtypes();
    devices();
    let error = Error::from(ErrorKind::NegativeExtent {
        axis: 1,
        extent: -3,
    });
    assert_eq!((error.code(), error.value()), (11, -3));
    assert_eq!(text(error), "extent -3 on axis 1 is negative");
}

fn dtypes() {
    let raw = |code, bits, lanes| DLDataType {
        code: DLDataTypeCode(code),
        bits,
        lanes,
    };
    let mut scalars = 0;
    for (code, bits) in (0..=20).flat_map(|code| (0..=255).map(move |bits| (code, bits))) {
        if let Ok(dtype) = DType::try_from(raw(code, bits, 1)) {
            assert_eq!(DLDataType::from(dtype), raw(code, bits, 1));
            assert_eq!(text(dtype).parse(), Ok(dtype));
            scalars += 1;
        }
    }
    // 12 widths each of int and uint, 4 of float, 3 of complex, 2 of handle, and 14 other codes.
    assert_eq!(scalars, 47);
    for (raw, name) in [
        (raw(2, 32, 1), "float32"),
        (raw(0, 8, 260), "int8x260"),
        (raw(10, 8, 1), "float8_e4m3fn"),
    ] {
        assert_eq!(text(DType::try_from(raw).unwrap()), name);
        assert_eq!(DLDataType::from(name.parse::<DType>().unwrap()), raw);
    }
    assert_eq!(
        refusal(DType::try_from(raw(19, 8, 1))),
        ErrorKind::UnknownDType { code: 19 }
    );
    assert!(matches!(
        refusal("float".parse::<DType>()),
        ErrorKind::DTypeName { .. }
    ));
}

fn devices() {
    for code in 0..=30 {
        let raw = DLDevice {
            device_type: DLDeviceType(code),
            device_id: 258,
        };
        if matches!(code, 1..=4 | 7..=21) {
            let device = Device::try_from(raw).unwrap();
            assert_eq!(DLDevice::from(device), raw);
            assert_eq!(text(device).parse(), Ok(device));
        } else {
            assert_eq!(
                refusal(Device::try_from(raw)),
                ErrorKind::UnknownDevice { code }
            );
        }
    }
    assert_eq!(text(Device::new(DeviceType::Cuda, 1)), "cuda:1");
    let dsp = Device::new(DeviceType::Hexagon, 0);
    assert_eq!(dsp.is_host_readable(), cfg!(target_arch = "hexagon"));
}
