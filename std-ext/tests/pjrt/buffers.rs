//! Tensors to buffers, and back.

use dlport_std::pjrt::{Buffer, Status};
use dlport_std::{DType, ErrorKind, Layout, RawView, Tensor};

use crate::bridges::{EMPTY_SHAPES, VAST_SHAPES, refused, tensor};
use crate::{compile, cpu, real};

#[test]
fn an_aligned_row_major_tensor_goes_there_and_back_at_its_own_address() {
    let device = cpu(&real());
    let rows = tensor(&Vec::from_iter(0..48), &[3, 16]);
    let deep = rows.reshape(&[&[1; 63][..], &[48]].concat()).unwrap();
    for ours in [rows.select(0, 1).unwrap(), tensor(&[5], &[]), deep, rows] {
        let buffer = Buffer::new(&device, &ours).unwrap();
        let mut back = buffer.to_tensor().unwrap();
        let copy = buffer.copy_to_tensor().unwrap();
        assert_eq!(back.as_ptr(), ours.as_ptr());
        assert_ne!(copy.as_ptr(), ours.as_ptr());
        for theirs in [&back, &copy] {
            assert_eq!(
                (theirs.shape(), theirs.device()),
                (ours.shape(), ours.device())
            );
            assert_eq!(
                theirs.as_slice::<i32>().unwrap(),
                ours.as_slice::<i32>().unwrap()
            );
        }
        drop(buffer);
        assert_eq!(
            back.raw_view_mut().unwrap_err().kind(),
            Some(ErrorKind::ReadOnly)
        );
    }
}

#[test]
fn any_other_layout_is_refused_and_copies_correctly() {
    let device = cpu(&real());
    let rows = tensor(&[1, 2, 3, 4, 5, 6], &[2, 3]);
    for strided in [
        rows.permute(&[1, 0]),
        rows.flip(1),
        rows.slice(1, .., 2),
        rows.broadcast(&[2, 2, 3]),
    ] {
        let strided = strided.unwrap();
        refused(Buffer::new(&device, &strided), "not contiguous");
        let copy = Buffer::copy_of(&device, &strided.raw_view()).unwrap();
        assert_eq!(copy.to_tensor().unwrap().to_string(), strided.to_string());
    }
}

#[test]
fn a_misaligned_tensor_gets_the_plugins_refusal_and_no_silent_copy() {
    let device = cpu(&real());
    let row = tensor(&[1u8; 128], &[128]);
    for start in [1, 16, 32] {
        let part = row.slice(0, start.., 1).unwrap();
        let error = refused(Buffer::new(&device, &part), "unaligned");
        assert_eq!(error.downcast_ref().map(Status::code), Some(3));
    }
    let bytes = tensor(&[0u8, 7, 7, 7, 7], &[5]);
    let odd = &bytes.as_slice().unwrap()[1..];
    let odd = RawView::from_bytes(odd, Layout::row_major(DType::U32, &[1]).unwrap()).unwrap();
    let copy = Buffer::copy_of(&device, &odd).unwrap().to_tensor().unwrap();
    assert_eq!(copy.as_slice::<u32>().unwrap(), [0x0707_0707]);
}

#[test]
fn a_copy_is_complete_on_return_even_of_data_that_could_be_aliased() {
    let device = cpu(&real());
    for len in [16, 1 << 22] {
        let mut ours = tensor(&vec![1u8; len], &[len]);
        let buffer = Buffer::copy_of(&device, &ours.raw_view()).unwrap();
        ours.view_mut::<u8>().unwrap().into_slice().unwrap().fill(2);
        assert!(buffer.to_tensor().unwrap().as_slice::<u8>().unwrap() == vec![1; len]);
    }
}

#[test]
fn empty_tensors_cross_both_ways() {
    let device = cpu(&real());
    for shape in EMPTY_SHAPES {
        let empty = Tensor::from_vec(Vec::<f32>::new(), shape).unwrap();
        for buffer in [
            Buffer::new(&device, &empty),
            Buffer::copy_of(&device, &empty.raw_view()),
        ] {
            let buffer = buffer.unwrap();
            assert_eq!(buffer.to_tensor().unwrap().shape(), shape);
            assert_eq!(buffer.copy_to_tensor().unwrap().shape(), shape);
        }
    }
}

/// Our name, MLIR's, and the bytes of the number 1.
const DTYPES: [(&str, &str, &[u8]); 28] = [
    ("bool", "i1", &[1]),
    ("int2_padded", "i2", &[1]),
    ("int4_padded", "i4", &[1]),
    ("int8", "i8", &[1]),
    ("int16", "i16", &[1, 0]),
    ("int32", "i32", &[1, 0, 0, 0]),
    ("int64", "i64", &1u64.to_le_bytes()),
    ("uint2_padded", "ui2", &[1]),
    ("uint4_padded", "ui4", &[1]),
    ("uint8", "ui8", &[1]),
    ("uint16", "ui16", &[1, 0]),
    ("uint32", "ui32", &[1, 0, 0, 0]),
    ("uint64", "ui64", &1u64.to_le_bytes()),
    ("float16", "f16", &[0x00, 0x3c]),
    ("bfloat16", "bf16", &[0x80, 0x3f]),
    ("float32", "f32", &1f32.to_le_bytes()),
    ("float64", "f64", &1f64.to_le_bytes()),
    (
        "complex64",
        "complex<f32>",
        &(1f32.to_bits() as u64).to_le_bytes(),
    ),
    (
        "complex128",
        "complex<f64>",
        &(1f64.to_bits() as u128).to_le_bytes(),
    ),
    ("float8_e3m4", "f8E3M4", &[0x30]),
    ("float8_e4m3", "f8E4M3", &[0x38]),
    ("float8_e4m3b11fnuz", "f8E4M3B11FNUZ", &[0x58]),
    ("float8_e4m3fn", "f8E4M3FN", &[0x38]),
    ("float8_e4m3fnuz", "f8E4M3FNUZ", &[0x40]),
    ("float8_e5m2", "f8E5M2", &[0x3c]),
    ("float8_e5m2fnuz", "f8E5M2FNUZ", &[0x40]),
    ("float8_e8m0fnu", "f8E8M0FNU", &[127]),
    ("float4_e2m1fn_padded", "f4E2M1FN", &[2]),
];

#[test]
fn every_dtype_maps_both_ways() {
    let device = cpu(&real());
    let types = DTYPES.map(|(_, mlir, _)| format!("tensor<3x{mlir}>"));
    let (mut body, mut results) = (String::new(), Vec::new());
    for (index, tensor) in types.iter().enumerate() {
        body += &format!("%{index} = stablehlo.convert %x : (tensor<3xf32>) -> {tensor}\n");
        results.push(format!("%{index}"));
    }
    let (types, results) = (types.join(", "), results.join(", "));
    let program = format!(
        "func.func @main(%x: tensor<3xf32>) -> ({types}) {{ {body} return {results} : {types} }}"
    );
    let ones = Buffer::new(&device, &tensor(&[1.0f32; 3], &[3])).unwrap();
    let converted = compile(&device, program)
        .unwrap()
        .run(&device, &[&ones])
        .unwrap();
    assert_eq!(converted.len(), DTYPES.len());

    let sink = (DTYPES.iter().enumerate())
        .map(|(index, (_, mlir, _))| format!("%x{index}: tensor<3x{mlir}>"));
    let sink = format!(
        "func.func @main({}) {{ return }}",
        Vec::from_iter(sink).join(", ")
    );
    let (sink, arguments) = (compile(&device, sink).unwrap(), Vec::from_iter(&converted));
    sink.run(&device, &arguments).unwrap();
    let other = Buffer::new(&device, &tensor(&[0u8], &[])).unwrap();
    for (index, (name, ..)) in DTYPES.iter().enumerate() {
        let mut arguments = arguments.clone();
        arguments[index] = &other;
        refused(sink.run(&device, &arguments), &format!("takes {name}[3]"));
    }

    for (buffer, (name, _, one)) in converted.iter().zip(DTYPES) {
        let (dtype, ones): (DType, _) = (name.parse().unwrap(), one.repeat(3));
        let check = |tensor: Tensor| {
            let found = (tensor.dtype(), tensor.raw_view().as_bytes().unwrap());
            assert_eq!(found, (dtype, &*ones));
        };
        assert_eq!(buffer.dtype().unwrap(), dtype);
        let ours = buffer.copy_to_tensor().unwrap();
        check(ours.clone());
        check(
            Buffer::copy_of(&device, &ours.raw_view())
                .unwrap()
                .copy_to_tensor()
                .unwrap(),
        );
        if dtype.is_padded() {
            refused(buffer.to_tensor(), "crosses only by copy");
            refused(Buffer::new(&device, &ours), "crosses only by copy");
        } else {
            check(buffer.to_tensor().unwrap());
            check(Buffer::new(&device, &ours).unwrap().to_tensor().unwrap());
        }
    }
}

#[test]
fn what_pjrt_cannot_hold_is_refused() {
    let device = cpu(&real());
    let both_refuse = |tensor: &Tensor, words: &str| {
        refused(Buffer::new(&device, tensor), words);
        refused(Buffer::copy_of(&device, &tensor.raw_view()), words);
    };
    for name in ["float32x4", "int128", "bcomplex32", "int4"] {
        both_refuse(&Tensor::zeros(name.parse().unwrap(), &[2]).unwrap(), name);
    }
    for shape in VAST_SHAPES {
        both_refuse(&Tensor::zeros(DType::U8, shape).unwrap(), "overflows");
    }
    let mut bools = Tensor::zeros(DType::BOOL, &[2]).unwrap();
    bools.raw_view_mut().unwrap().into_bytes().unwrap()[1] = 2;
    both_refuse(&bools, "the bool at byte offset 1 holds 2");

    let export = tensor(&[1u8], &[1]).into_versioned().unwrap();
    // SAFETY: the struct is ours, and nothing reads device memory.
    unsafe {
        (*export.as_ptr()).dl_tensor.device.device_type = dlport_std::DeviceType::Cuda.into()
    };
    both_refuse(&export.try_into().unwrap(), "cuda:0");
}

#[test]
fn an_empty_tensor_of_any_dtype_and_extent_crosses_or_is_refused() {
    let device = cpu(&real());
    let mut crossed = 0;
    for (name, ..) in DTYPES {
        for extent in [3, 1 << 31, 1 << 58, 1 << 60, 1 << 62, i64::MAX as usize] {
            for shape in [[0, extent], [extent, 0]] {
                let empty = Tensor::zeros(name.parse().unwrap(), &shape);
                if let Ok(buffer) = empty.and_then(|it| Buffer::copy_of(&device, &it.raw_view())) {
                    assert_eq!(buffer.copy_to_tensor().unwrap().shape(), shape);
                    crossed += 1;
                }
            }
        }
    }
    assert!(crossed >= DTYPES.len() * 6, "{crossed}");
}
