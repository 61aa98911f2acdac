//! The `candle` adapter, against candle's CPU backend.

#![cfg(feature = "candle-0_11")]

use std::{sync::mpsc, thread, time::Duration};

use candle_core::{self as candle, CpuStorage, DType as Theirs, Device::Cpu, InplaceOp1, Var};
use dlport_std::candle_0_11::{copy_from_candle, copy_to_candle, share, with_view};
use dlport_std::{DType, Element, ErrorKind, Layout, RawView, Tensor};
use half::{bf16, f16};

fn ours(shape: &[usize]) -> Tensor {
    Tensor::from_vec((0..shape.iter().product::<usize>() as u32).collect(), shape).unwrap()
}

fn theirs(shape: &[usize]) -> candle::Tensor {
    candle::Tensor::from_vec(ours(shape).to_vec::<u32>().unwrap(), shape, &Cpu).unwrap()
}

fn values(tensor: &candle::Tensor) -> Vec<u32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

/// The start of candle's vector, by candle's own account.
fn storage_address<T: candle::WithDType>(tensor: &candle::Tensor) -> usize {
    let candle::Storage::Cpu(storage) = &*tensor.storage_and_layout().0 else {
        panic!("not on the CPU");
    };
    storage.as_slice::<T>().unwrap().as_ptr().addr()
}

fn moves<T: Element + candle::WithDType + std::fmt::Debug>(elements: [T; 2]) {
    let tensor = Tensor::from_vec(elements.to_vec(), &[2]).unwrap();
    assert_eq!(
        copy_to_candle(&tensor).unwrap().to_vec1::<T>().unwrap(),
        elements
    );
    let address = tensor.base_ptr().addr();
    let moved = candle::Tensor::try_from(tensor).unwrap();
    assert_eq!(storage_address::<T>(&moved), address);
    assert_eq!(moved.to_vec1::<T>().unwrap(), elements);
    let back = copy_from_candle(&moved).unwrap();
    assert_eq!(back.as_slice::<T>().unwrap(), elements);
}

#[test]
fn every_typed_dtype_moves_in_place() {
    moves([1u8, 255]);
    moves([1u32, u32::MAX]);
    moves([1i16, -2]);
    moves([1i32, -2]);
    moves([1i64, -2]);
    moves([bf16::ONE, bf16::MIN]);
    moves([f16::ONE, f16::MIN]);
    moves([1f32, -2.5]);
    moves([1f64, -2.5]);
}

#[test]
fn small_floats_are_viewed_in_place_and_copied_back() {
    let bytes = [0x38, 0x40, 0x44, 0xb8];
    for (dtype, name, len) in [
        (Theirs::F8E4M3, "float8_e4m3fn", 4),
        (Theirs::F8E8M0, "float8_e8m0fnu", 4),
        (Theirs::F6E2M3, "float6_e2m3fn", 3),
        (Theirs::F6E3M2, "float6_e3m2fn", 3),
        (Theirs::F4, "float4_e2m1fn", 2),
    ] {
        let layout = Layout::row_major(name.parse().unwrap(), &[4]).unwrap();
        let tensor = Tensor::copy_of(&RawView::from_bytes(&bytes, layout).unwrap()).unwrap();
        let copy = copy_to_candle(&tensor).unwrap();
        assert_eq!((copy.dtype(), copy.dims()), (dtype, &[4][..]));
        let seen = with_view(&copy, |view| {
            (view.dtype(), view.as_bytes().unwrap().to_vec())
        });
        assert_eq!(seen.unwrap(), (tensor.dtype(), bytes[..len].to_vec()));
        if dtype == Theirs::F8E4M3 {
            let widened = copy.to_dtype(Theirs::F32).unwrap();
            assert_eq!(widened.to_vec1::<f32>().unwrap(), [1.0, 2.0, 3.0, -1.0]);
        }
        if dtype == Theirs::F4 {
            let refusal = copy_from_candle(&copy.narrow(0, 1, 2).unwrap()).unwrap_err();
            assert_eq!(refusal.kind(), Some(ErrorKind::PackedStart { bit: 4 }));
        }
    }
}

#[test]
fn candles_layouts_are_read_in_place() {
    let cube = theirs(&[2, 3, 4]);
    for tensor in [
        cube.permute((2, 0, 1)),
        cube.narrow(2, 1, 2),
        cube.narrow(0, 2, 0),
        cube.get(1).and_then(|plane| plane.broadcast_left(2)),
        cube.flatten_all().and_then(|flat| flat.get(5)),
    ] {
        let tensor = tensor.unwrap();
        let address = with_view(&tensor, |view| view.base_ptr().addr()).unwrap();
        assert_eq!(address, storage_address::<u32>(&cube));
        // SAFETY: nothing changes the cube.
        let shared = unsafe { share(&tensor) }.unwrap();
        assert_eq!(shared.base_ptr().addr(), address);
        for found in [shared, copy_from_candle(&tensor).unwrap()] {
            assert_eq!(found.shape(), tensor.dims());
            assert_eq!(found.to_vec::<u32>().unwrap(), values(&tensor));
        }
    }
}

#[test]
fn dense_layouts_move_in_place() {
    let cube = || ours(&[2, 3, 4]);
    let cases = [
        cube().permute(&[2, 0, 1]),
        cube().select(0, 1).and_then(|plane| plane.permute(&[1, 0])),
        cube().slice(0, ..1, 1).and_then(|one| one.flip(0)),
        cube().reshape(&[24]).and_then(|flat| flat.select(0, 7)),
    ];
    for tensor in cases.map(Result::unwrap) {
        let (shape, address) = (tensor.shape().to_vec(), tensor.base_ptr().addr());
        let expected = tensor.to_vec().unwrap();
        let moved = candle::Tensor::try_from(tensor).unwrap();
        assert_eq!((moved.dims(), values(&moved)), (&*shape, expected));
        assert_eq!(storage_address::<u32>(&moved), address);
    }
    assert_eq!(
        candle::Tensor::try_from(ours(&[2, 0, 3])).unwrap().dims(),
        [2, 0, 3]
    );
}

#[test]
fn what_cannot_move_is_handed_back_and_can_be_copied() {
    let grid = || ours(&[2, 3]);
    let shared = grid();
    let gap = |axis, stride| ErrorKind::NotContiguous { axis, stride };
    let cases = [
        (grid().flip(1), gap(1, -1)),
        (grid().slice(1, ..2, 1), gap(0, 3)),
        (grid().broadcast(&[2, 2, 3]), gap(0, 0)),
        (Ok(shared.clone()), ErrorKind::NotExclusive),
        (Tensor::zeros(DType::U32, &[2]), ErrorKind::NotVector),
    ];
    for (tensor, kind) in cases {
        let expected = tensor.as_ref().unwrap().to_vec::<u32>().unwrap();
        let refused = candle::Tensor::try_from(tensor.unwrap()).unwrap_err();
        assert_eq!(refused.error().kind(), kind);
        assert_eq!(
            values(&copy_to_candle(&refused.into_inner()).unwrap()),
            expected
        );
    }
}

#[test]
fn what_candle_cannot_hold_is_refused() {
    let (dtype, extent) = (DType::BOOL, usize::MAX / 4);
    let overflow = ErrorKind::CountOverflow { axis: 2, extent };
    for (tensor, kind) in [
        (
            Tensor::zeros(dtype, &[1]),
            ErrorKind::UnsupportedDType { dtype },
        ),
        (Tensor::zeros(DType::U8, &[0, extent, extent]), overflow),
    ] {
        let tensor = tensor.unwrap();
        assert_eq!(copy_to_candle(&tensor).unwrap_err().kind(), Some(kind));
        assert_eq!(
            candle::Tensor::try_from(tensor).unwrap_err().error().kind(),
            kind
        );
    }
    let deep = theirs(&[1]).reshape(vec![1; 65]).unwrap();
    let kind = copy_from_candle(&deep).unwrap_err().kind();
    assert_eq!(kind, Some(ErrorKind::RankAboveCap { rank: 65, cap: 64 }));
}

#[test]
fn a_share_is_read_only_and_outlives_its_source() {
    // SAFETY: the only other handle is dropped unchanged.
    let mut shared = unsafe { share(&theirs(&[1000])) }.unwrap();
    let _reuses_freed_memory = candle::Tensor::ones(1000, Theirs::U32, &Cpu).unwrap();
    assert_eq!(
        shared.raw_view_mut().unwrap_err().kind(),
        Some(ErrorKind::ReadOnly)
    );
    assert!(shared.view::<u32>().unwrap().iter().copied().eq(0..1000));
}

#[test]
fn a_write_to_a_variable_waits_for_the_view() {
    let variable = Var::from_tensor(&theirs(&[2])).unwrap();
    let (written, wait) = mpsc::channel();
    let write = || written.send(variable.zero_set()).unwrap();
    thread::scope(|threads| {
        let seen = with_view(&variable, |view| {
            threads.spawn(write);
            assert!(wait.recv_timeout(Duration::from_millis(100)).is_err());
            view.typed::<u32>().unwrap().as_slice().unwrap().to_vec()
        });
        assert_eq!(seen.unwrap(), [0, 1]);
    });
    wait.recv().unwrap().unwrap();
    assert_eq!(values(&variable), [0, 0]);
}

#[test]
fn storage_that_safe_code_swapped_is_checked_again() {
    struct Shrink;
    impl InplaceOp1 for Shrink {
        fn name(&self) -> &'static str {
            "shrink"
        }
        fn cpu_fwd(&self, storage: &mut CpuStorage, _: &candle::Layout) -> candle::Result<()> {
            *storage = CpuStorage::U8(vec![0; 3]);
            Ok(())
        }
    }
    let tensor = theirs(&[4]);
    tensor.inplace_op1(&Shrink).unwrap();
    let kind = copy_from_candle(&tensor).unwrap_err().kind();
    assert!(matches!(
        kind,
        Some(ErrorKind::OutOfBuffer { end: 4, len: 3, .. })
    ));
}
