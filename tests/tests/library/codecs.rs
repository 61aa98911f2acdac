//! Raw code, checked value and name.

use dlport::abi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType};
use dlport::{DType, DTypeCode, Device, DeviceType, Element, Flags};

use crate::assert_refused;

fn dtype(code: u8, bits: u8, lanes: u16) -> Result<DType, dlport::Error> {
    DLDataType {
        code: DLDataTypeCode(code),
        bits,
        lanes,
    }
    .try_into()
}

#[test]
fn each_code_allows_its_own_widths() {
    for code in 0..=255 {
        let expected: &[u8] = match code {
            0 | 1 => &[1, 2, 3, 4, 5, 6, 7, 8, 16, 32, 64, 128],
            2 => &[16, 32, 64, 128],
            3 => &[32, 64],
            4 => &[16],
            5 => &[32, 64, 128],
            6..=14 => &[8],
            15 | 16 => &[6],
            17 => &[4],
            18 => &[32],
            _ => &[],
        };
        let allowed: Vec<_> = (0..=255)
            .filter(|&bits| dtype(code, bits, 1).is_ok())
            .collect();
        assert_eq!(allowed, expected, "code {code}");
    }
    assert_refused!(dtype(19, 8, 1), UnknownDType { code: 19 });
    assert_refused!(dtype(17, 8, 1), DTypeBits { bits: 8, .. });
    assert_refused!(dtype(0, 8, 0), DTypeLanes { lanes: 0, .. });
    assert_refused!(dtype(0, 8, 32768), DTypeLanes { lanes: 32768, .. });
    assert_refused!(dtype(3, 64, 2), DTypeLanes { lanes: 2, .. });
}

#[test]
fn every_dtype_survives_its_code_and_its_name() {
    for &code in DTypeCode::ALL {
        for (bits, lanes) in (0..=255).flat_map(|bits| [1, 2, 3, 32767].map(|lanes| (bits, lanes)))
        {
            let Ok(dtype) = DType::new(code, bits, lanes) else {
                continue;
            };
            assert_eq!(DLDataType::from(dtype).try_into(), Ok(dtype));
            for dtype in [dtype, dtype.padded()] {
                assert_eq!(
                    (dtype.code(), dtype.bits(), dtype.lanes()),
                    (code, bits, lanes)
                );
                assert_eq!(dtype.to_string().parse(), Ok(dtype));
                assert_eq!(format!(" {dtype}\r\n").to_uppercase().parse(), Ok(dtype));
            }
        }
    }
}

#[test]
fn dtype_names_are_the_frameworks() {
    for (name, code, bits, lanes) in [
        ("float32", 2, 32, 1),
        ("int8x4", 0, 8, 4),
        ("uint1", 1, 1, 1),
        ("handle", 3, 64, 1),
        ("bfloat16", 4, 16, 1),
        ("complex64", 5, 64, 1),
        ("boolx4", 6, 8, 4),
        ("float8_e4m3", 8, 8, 1),
        ("float8_e4m3fn", 10, 8, 1),
        ("float8_e4m3fnuz", 11, 8, 1),
        ("float4_e2m1fnx2", 17, 4, 2),
        ("bcomplex32", 18, 32, 1),
    ] {
        assert_eq!(dtype(code, bits, lanes).unwrap().to_string(), name);
    }
    assert_eq!("torch.float4_e2m1fn_x2".parse(), dtype(17, 4, 2));
}

#[test]
fn bad_names_are_quoted() {
    for name in [
        "",
        "float",
        "f32",
        "int8x",
        "int 8",
        "int-8",
        "int256",
        "int8x99999999999",
        "float32!",
        "float8_e4m38",
    ] {
        assert_refused!(name.parse::<DType>(), DTypeName { .. });
    }
    assert_eq!(
        "float24".parse::<DType>().unwrap_err().to_string(),
        "float cannot have 24 bits"
    );
    for name in [
        "",
        "gpu",
        "cuda:",
        "cuda:-1",
        "cuda0",
        "cuda:1x",
        "cuda:2147483648",
    ] {
        let message = name.parse::<Device>().unwrap_err().to_string();
        assert_eq!(
            message,
            format!("{name:?} is not a device, such as cpu or cuda:0")
        );
    }
    let message = "€".repeat(30).parse::<Device>().unwrap_err().to_string();
    assert!(message.starts_with("\"€€€€€€\"... is not"), "{message}");
}

#[test]
fn sub_byte_types_are_packed_unless_padded_or_whole() {
    let size = |name: &str| name.parse::<DType>().unwrap().size();
    assert_eq!(
        (size("int4"), size("int4_padded"), size("int4x2")),
        (None, Some(1), Some(1))
    );
    assert_eq!(
        (size("float6_e2m3fnx3"), size("float6_e2m3fnx3_padded")),
        (None, Some(3))
    );
    assert_eq!(DType::F32.padded(), DType::F32);
}

#[test]
fn elements_have_their_dtypes() {
    assert_eq!(
        [bool::DTYPE, i16::DTYPE, u64::DTYPE, f64::DTYPE],
        [DType::BOOL, DType::I16, DType::U64, DType::F64]
    );
    assert_eq!(<[[u8; 3]; 2]>::DTYPE.to_string(), "uint8x6");
}

#[test]
fn every_device_survives_its_code_and_its_name() {
    for code in -1..300 {
        let raw = DLDevice {
            device_type: DLDeviceType(code),
            device_id: 3,
        };
        if !matches!(code, 1..=4 | 7..=21) {
            assert_eq!(
                Device::try_from(raw).map_err(|error| error.value()),
                Err(code.into())
            );
            continue;
        }
        let device = Device::try_from(raw).unwrap();
        assert_eq!((DLDevice::from(device), device.id()), (raw, 3));
        assert_eq!(device.to_string().parse(), Ok(device));
        assert_eq!(
            device.is_host_readable(),
            matches!(code, 1 | 3 | 11 | 13 | 20),
            "{device}"
        );
    }
    assert_eq!(" CUDA : 1\n".parse(), Ok(Device::new(DeviceType::Cuda, 1)));
    assert_eq!("Cpu".parse(), Ok(Device::CPU));
    assert_eq!(
        format!("{:>7}|{:<6}|", Device::CPU, DType::I8),
        "  cpu:0|int8  |"
    );
}

#[test]
fn flags_have_the_bits_of_the_header() {
    let flags = [
        Flags::READ_ONLY,
        Flags::IS_COPIED,
        Flags::IS_SUBBYTE_TYPE_PADDED,
    ];
    assert_eq!(flags.map(|flag| flag.bits()), [1, 2, 4]);
}
