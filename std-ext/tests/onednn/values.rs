//! Dtypes, and what a reorder does to values.

use dlport_std::onednn::{Memory, Status};
use dlport_std::{DType, ErrorKind, Layout, RawView, Tensor};

use crate::bridges::{refused, tensor};
use crate::{real, reordered, stream_of, zeros};

fn bytes(tensor: &Tensor) -> &[u8] {
    tensor.raw_view().as_bytes().unwrap()
}

#[test]
fn each_dtype_has_the_encoding_that_dlpack_means() {
    let floats = tensor(&[1.0f32, 4.0], &[2]);
    for (name, encoded) in [
        ("float16", &[0x00, 0x3c, 0x00, 0x44][..]),
        ("bfloat16", &[0x80, 0x3f, 0x80, 0x40]),
        ("int32", &[1, 0, 0, 0, 4, 0, 0, 0]),
        ("int8", &[1, 4]),
        ("uint8", &[1, 4]),
        ("int4", &[0x41]),
        ("uint4", &[0x41]),
        ("float8_e5m2", &[0x3c, 0x44]),
        ("float8_e4m3fn", &[0x38, 0x48]),
        ("float8_e8m0fnu", &[127, 129]),
        ("float4_e2m1fn", &[0x62]),
    ] {
        let narrow = reordered(&floats, name.parse().unwrap()).unwrap();
        assert_eq!(bytes(&narrow), encoded, "{name}");
        let wide = reordered(&narrow, DType::F32).unwrap();
        assert_eq!(wide.to_string(), "[1.0, 4.0]", "{name}");
    }
}

#[test]
fn integers_round_to_even_and_saturate() {
    let floats = tensor(&[-300.0f32, -1.5, 0.5, 2.5, 300.0, 0.0], &[6]);
    for (name, expected) in [
        ("int8", "[-128, -2, 0, 2, 127, 0]"),
        ("uint8", "[0, 0, 0, 2, 255, 0]"),
        ("int4", "[-8, -2, 0, 2, 7, 0]"),
        ("uint4", "[0, 0, 0, 2, 15, 0]"),
    ] {
        let integers = reordered(&floats, name.parse().unwrap()).unwrap();
        assert_eq!(integers.to_string(), expected);
    }
    let ends = reordered(&tensor(&[-3e9f32, 3e9], &[2]), DType::I32).unwrap();
    assert_eq!(ends.as_slice::<i32>().unwrap(), [i32::MIN, 2_147_483_520]);
}

#[test]
fn dtypes_that_onednn_lacks_are_refused() {
    for name in [
        "bool",
        "int16",
        "uint32",
        "complex64",
        "float32x4",
        "int4_padded",
        "float8_e4m3",
    ] {
        let dtype = name.parse().unwrap();
        let error = reordered(&Tensor::zeros(dtype, &[2]).unwrap(), DType::F32).unwrap_err();
        assert_eq!(error.kind(), Some(ErrorKind::UnsupportedDType { dtype }));
    }
}

#[test]
fn wide_dtypes_wrap_but_have_no_reorder() {
    for dtype in [DType::F64, DType::I64] {
        let wide = Tensor::zeros(dtype, &[2, 3])
            .unwrap()
            .permute(&[1, 0])
            .unwrap();
        let error = refused(
            reordered(&wide, DType::F32),
            &format!("cannot reorder {dtype}[3, 2]"),
        );
        assert_eq!(error.downcast_ref().map(Status::code), Some(3));
    }
}

#[test]
fn shapes_must_agree() {
    let mut stream = stream_of(&real());
    for (from, to) in [
        (&[2, 3][..], &[3, 2][..]),
        (&[2, 3], &[6]),
        (&[2], &[0]),
        (&[], &[1]),
    ] {
        let [source, mut destination] = [from, to].map(|it| zeros(&stream, DType::F32, it));
        refused(
            stream.reorder(&source, &mut destination),
            "the shapes differ",
        );
    }
}

#[test]
fn every_pair_of_dtypes_is_refused_or_keeps_the_values() {
    let names = "float32 float16 bfloat16 int32 int8 uint8 int4 uint4 float8_e5m2 float8_e4m3fn \
        float8_e8m0fnu float4_e2m1fn";
    let dtypes = Vec::from_iter(names.split(' ').map(|it| it.parse::<DType>().unwrap()));
    let values = Vec::from_iter([1.0f32, 2.0, 4.0].into_iter().cycle().take(16 * 34));
    let floats = tensor(&values, &[16, 34]);
    for (&from, order) in dtypes.iter().flat_map(|it| [(it, [0, 1]), (it, [1, 0])]) {
        let source = reordered(&floats, from).unwrap().permute(&order).unwrap();
        let expected = floats.permute(&order).unwrap().to_vec::<f32>().unwrap();
        for &to in &dtypes {
            if let Ok(result) = reordered(&source, to) {
                let found = reordered(&result, DType::F32).unwrap();
                assert!(
                    found.as_slice::<f32>().unwrap() == expected,
                    "{from} to {to}"
                );
            }
        }
        assert!(reordered(&source, DType::I64).is_err(), "{from} to int64");
    }
    refused(
        reordered(&tensor(&[1i8, 2], &[2]), "int4".parse().unwrap()),
        "does not make int4 from int8",
    );
}

#[test]
fn int32_keeps_every_bit() {
    let values = Vec::from_iter((0..64).map(|index| i32::MAX - index));
    let columns = tensor(&values, &[8, 8]).permute(&[1, 0]).unwrap();
    let rows = reordered(&columns, DType::I32).unwrap();
    assert_eq!(
        rows.as_slice::<i32>().unwrap(),
        columns.to_vec::<i32>().unwrap()
    );
}

/// Which bits change depends on the processor, so this holds the changes to what the manual says.
#[test]
fn a_reorder_of_narrow_floats_changes_only_nans_and_what_is_near_zero() {
    let every_pattern = Vec::from_iter((0..=u16::MAX).flat_map(u16::to_ne_bytes));
    let every_byte = Vec::from_iter(0..=u8::MAX);
    for (name, patterns, shape, highest_number) in [
        ("float16", &every_pattern, [256, 256], 0x7c00),
        ("bfloat16", &every_pattern, [256, 256], 0x7f80),
        ("float8_e5m2", &every_byte, [16, 16], 0x7c),
        ("float8_e4m3fn", &every_byte, [16, 16], 0x7e),
    ] {
        let dtype: DType = name.parse().unwrap();
        let view = RawView::from_bytes(patterns, Layout::row_major(dtype, &shape).unwrap());
        let source = Tensor::copy_of(&view.unwrap())
            .unwrap()
            .permute(&[1, 0])
            .unwrap();
        let (exact, theirs) = (
            source.to_contiguous().unwrap(),
            reordered(&source, dtype).unwrap(),
        );
        let sign = 1 << (dtype.bits() - 1);
        let numbers = |tensor| {
            let elements = bytes(tensor).chunks(dtype.size().unwrap());
            elements.map(|it| {
                it.iter()
                    .rfold(0, |bits, &byte| bits << 8 | u32::from(byte))
            })
        };
        let is_nan = |bits| bits & !sign > highest_number;
        for (before, after) in numbers(&exact).zip(numbers(&theirs)) {
            let flushed = dtype == DType::BF16 && before & !sign < 0x80 && after & !sign == 0;
            let allowed =
                is_nan(before) && is_nan(after) || (before, after) == (sign, 0) || flushed;
            assert!(
                before == after || allowed,
                "{name}: {before:#x} became {after:#x}"
            );
        }
    }
}

#[test]
fn shared_or_read_only_memory_is_never_written() {
    let mut stream = stream_of(&real());
    let engine = stream.engine().clone();
    let source = Memory::new(&engine, &tensor(&[7u8, 8], &[2])).unwrap();
    let mut refusal = |destination: &mut Memory<'_>| {
        let outcome = stream.scope(|scope| scope.reorder(&source, destination));
        outcome.unwrap_err().kind().unwrap()
    };

    let ours = tensor(&[1u8, 2], &[2]);
    let mut viewed = Memory::from_view(&engine, &ours.raw_view()).unwrap();
    assert_eq!(refusal(&mut viewed), ErrorKind::ReadOnly);
    let import = Tensor::try_from(ours.to_versioned().unwrap()).unwrap();
    let mut read_only = Memory::new(&engine, &{ import }).unwrap();
    assert_eq!(refusal(&mut read_only), ErrorKind::ReadOnly);
    let import = Tensor::try_from(ours.to_legacy_ignoring_read_only().unwrap()).unwrap();
    let mut producers = Memory::new(&engine, &{ import }).unwrap();
    assert_eq!(refusal(&mut producers), ErrorKind::NotExclusive);
    let mut shared = Memory::new(&engine, &ours).unwrap();
    assert_eq!(refusal(&mut shared), ErrorKind::NotExclusive);
    assert_eq!(ours.to_string(), "[1, 2]");

    drop((viewed, read_only, producers));
    drop(ours);
    stream.reorder(&source, &mut shared).unwrap();
    stream.wait().unwrap();
    let mut result = { shared }.to_tensor().unwrap();
    assert_eq!(
        result.view_mut::<u8>().unwrap().into_slice().unwrap(),
        [7, 8]
    );
}
