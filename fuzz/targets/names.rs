//! Parses any text as a dtype and as a device, against a second parser that works from the far end.

#![no_main]

use dlport::abi::{DLDataType, DLDataTypeCode, DLDevice};
use dlport::{DType, Device, Error, ErrorKind};
use dlport_fuzz::codes::{DEVICES, FAMILIES, dtype_fault};
use dlport_fuzz::{Input, reached};

const SPACES: &[&str] = &[
    "", "", "", "", " ", "\t", "\r\n", "\u{b}", "\u{a0}", "\u{3000}",
];
const NUMBERS: &[&str] = &[
    "",
    "8",
    "4",
    "32",
    "64",
    "16",
    "1",
    "2",
    "3",
    "0",
    "128",
    "008",
    "264",
    "32767",
    "32768",
    "65537",
    "2147483647",
    "2147483648",
    "4294967304",
    "-1",
    "+8",
    "\u{668}",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for text in [
        &draw_name(&mut Input::new(bytes)),
        &*String::from_utf8_lossy(bytes),
    ] {
        check_dtype(text);
        check_device(text);
    }
});

/// The parts of a name, and then some slips of the keyboard.
fn draw_name(input: &mut Input<'_>) -> String {
    let (families, devices) = (
        FAMILIES.map(|family| family.name),
        DEVICES.map(|(_, name)| name),
    );
    let parts: [&[&str]; 8] = match input.below(3) {
        0 => [
            SPACES,
            &devices,
            SPACES,
            &[":", ""],
            SPACES,
            NUMBERS,
            &[""],
            SPACES,
        ],
        choice => {
            let names = &families[..if choice == 1 { 7 } else { families.len() }];
            [
                SPACES,
                &["", "torch."],
                names,
                NUMBERS,
                &["", "x", "_x"],
                NUMBERS,
                &["", "_padded"],
                SPACES,
            ]
        }
    };
    let mut name = Vec::new();
    for choices in parts {
        let choices = &choices[..input.pick(&[choices.len(), choices.len().min(2)])];
        name.extend(input.pick(choices).chars());
    }
    for _ in 0..input.pick(&[0, 0, 0, 1, 1, 3]) {
        let at = input.below(name.len() + 1);
        match input.below(4) {
            0 => name[at..].iter_mut().for_each(char::make_ascii_uppercase),
            1 if at < name.len() => drop(name.remove(at)),
            2 => name.insert(at, input.any::<u8>().into()),
            _ => name.insert(at, input.any()),
        }
    }
    String::from_iter(name)
}

fn number<T: std::str::FromStr>(digits: &str) -> Option<T> {
    digits
        .parse()
        .ok()
        .filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The code and width that a name without lanes stands for.
fn scalar(name: &str) -> Option<(u8, u8)> {
    FAMILIES.iter().zip(0..).find_map(|(family, code)| {
        let width = name.strip_prefix(family.name)?;
        let (has_width, may_omit) = (family.name.contains('_'), matches!(code, 3 | 6));
        match width {
            "" => (has_width || may_omit).then_some((code, family.widths[0])),
            _ => Some((code, number(width).filter(|_| !has_width)?)),
        }
    })
}

/// The dtype that the text names, valid or not, and whether it asks for padding.
fn expected_dtype(text: &str) -> Option<(DLDataType, bool)> {
    let text = text.trim().to_ascii_lowercase();
    let text = text.strip_prefix("torch.").unwrap_or(&text);
    let name = text.strip_suffix("_padded").unwrap_or(text);
    let ((code, bits), lanes) = scalar(name).map(|scalar| (scalar, 1)).or_else(|| {
        let (name, lanes) = name.rsplit_once('x')?;
        Some((
            scalar(name.strip_suffix('_').unwrap_or(name))?,
            number(lanes)?,
        ))
    })?;
    let code = DLDataTypeCode(code);
    Some((DLDataType { code, bits, lanes }, name != text))
}

fn check_dtype(text: &str) {
    let parsed = text.parse::<DType>();
    let Some((raw, padded)) = expected_dtype(text) else {
        return assert_quotes(parsed.expect_err(text), text);
    };
    if let Some(fault) = dtype_fault(raw) {
        return assert_eq!(parsed.map_err(|error| error.code()), Err(fault), "{text:?}");
    }
    let dtype = parsed.expect(text);
    let padded = padded && u32::from(raw.bits) * u32::from(raw.lanes) % 8 != 0;
    assert_eq!((dtype.into(), dtype.is_padded()), (raw, padded), "{text:?}");
    let printed = dtype.to_string();
    assert_eq!(expected_dtype(&printed), Some((raw, padded)));
    assert_eq!(printed.parse(), Ok(dtype));
    if padded && raw.lanes > 1 {
        reached!("a padded vector");
    }
}

fn expected_device(text: &str) -> Option<(i32, i32)> {
    let text = text.trim().to_ascii_lowercase();
    let (name, id) = text.split_once(':').unwrap_or((&text, "0"));
    let (code, _) = DEVICES
        .iter()
        .find(|(_, known)| *known == name.trim_ascii())?;
    Some((*code, number(id.trim_ascii())?))
}

fn check_device(text: &str) {
    let parsed = text.parse::<Device>();
    let Some(expected) = expected_device(text) else {
        return assert_quotes(parsed.expect_err(text), text);
    };
    let device = parsed.expect(text);
    let raw = DLDevice::from(device);
    assert_eq!((raw.device_type.0, raw.device_id), expected, "{text:?}");
    assert_eq!(expected_device(&device.to_string()), Some(expected));
    assert_eq!(device.to_string().parse(), Ok(device));
    reached!("a device");
}

/// The error holds the whole characters of the text's first 20 bytes, and shows them.
fn assert_quotes(error: Error, text: &str) {
    let (ErrorKind::DTypeName { name, .. } | ErrorKind::DeviceName { name, .. }) = error.kind()
    else {
        panic!("{text:?}: {error}");
    };
    let start = &text[..text.floor_char_boundary(20)];
    assert_eq!(name.as_str(), start);
    assert!(error.to_string().contains(&format!("{start:?}")));
}
