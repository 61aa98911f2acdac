//! Which layouts wrap, and which bytes a reorder touches.

use std::{
    ffi::{c_int, c_void},
    ptr, slice,
};

use dlport_std::onednn::{Memory, Status};
use dlport_std::{DType, ErrorKind, Layout, RawView, RawViewMut, Tensor, View, ViewMut};

use crate::bridges::{EMPTY_SHAPES, VAST_SHAPES, orders, refused, tensor};
use crate::{real, reordered, stream_of, zeros};

#[test]
fn a_strided_tensor_goes_there_and_back_at_its_own_address() {
    let (library, values) = (real(), Vec::from_iter(0..24));
    let stream = stream_of(&library);
    let part = tensor::<u8>(&values, &[4, 6]).slice(1, 1.., 2).unwrap();
    let memory = Memory::new(stream.engine(), &part).unwrap();
    let mut data = ptr::null();
    // SAFETY: this is the function's type, and the memory object is live.
    unsafe {
        let get: unsafe extern "C" fn(*mut c_void, *mut *const c_void) -> u32 =
            library.function("dnnl_memory_get_data_handle").unwrap();
        get(memory.as_raw(), &mut data);
    }
    assert_eq!((memory.dtype(), memory.shape()), (DType::U8, &[4, 3][..]));
    let back = memory.to_tensor().unwrap();
    assert_eq!([data, back.as_ptr()], [part.as_ptr(); 2]);
    assert_eq!(back.layout(), part.layout());
    let odd = reordered(&part, DType::I32).unwrap();
    assert!(
        odd.as_slice::<i32>()
            .unwrap()
            .iter()
            .copied()
            .eq((1..24).step_by(2))
    );
}

#[test]
fn ranks_0_to_12_and_empty_tensors_reorder() {
    let scalar = reordered(&tensor(&[2.0f32], &[]), DType::I8).unwrap();
    assert_eq!((scalar.rank(), scalar.to_string()), (0, "2".into()));

    let reversed = Vec::from_iter((0..12).rev());
    let deep = tensor(&Vec::from_iter((0..4096u16).map(f32::from)), &[2; 12])
        .permute(&reversed)
        .unwrap();
    let dense = reordered(&deep, DType::F32).unwrap();
    assert_eq!(
        dense.as_slice::<f32>().unwrap(),
        deep.to_vec::<f32>().unwrap()
    );
    let error = reordered(&deep.unsqueeze(0).unwrap(), DType::I32).unwrap_err();
    assert_eq!(
        error.kind(),
        Some(ErrorKind::RankAboveCap { rank: 13, cap: 12 })
    );

    for shape in VAST_SHAPES {
        let empty = Tensor::zeros(DType::F32, shape).unwrap();
        refused(reordered(&empty, DType::F32), "overflows");
    }
    for shape in EMPTY_SHAPES {
        let empty = Tensor::zeros(DType::F32, shape).unwrap();
        assert_eq!(reordered(&empty, DType::U8).unwrap().shape(), shape);
    }
}

/// Reorders `0, 1, 2, ...` under a layout to a dense vector.
fn gather(shape: &[usize], strides: &[i64]) -> Result<Vec<i32>, dlport_std::Error> {
    let values = Vec::from_iter(0..32u8);
    let mut stream = stream_of(&real());
    let view = View::new(&values, Layout::new(DType::U8, shape, strides)?)?;
    let source = Memory::from_view(stream.engine(), &view)?;
    let mut dense = zeros(&stream, DType::I32, shape);
    stream.scope(|scope| scope.reorder(&source, &mut dense))?;
    dense.to_tensor()?.to_vec()
}

#[test]
fn strides_that_address_nothing_are_not_judged() {
    // To oneDNN, `i64::MIN` means "known only at run time".
    for stride in [i64::MIN, -1, 0, 1, i64::MAX] {
        assert_eq!(gather(&[2, 1, 2], &[4, stride, 1]).unwrap(), [0, 1, 4, 5]);
        assert!(gather(&[2, 0], &[stride, stride]).unwrap().is_empty());
    }
}

#[test]
fn negative_overlapping_and_tightly_nested_strides_are_refused() {
    let flipped = tensor(&[1, 2, 3], &[3]).flip(0).unwrap();
    refused(
        reordered(&flipped, DType::I32),
        "axis 0 has the negative stride -1",
    );
    let broadcast = gather(&[2, 3], &[0, 2]).unwrap_err();
    assert_eq!(
        broadcast.kind(),
        Some(ErrorKind::Overlap { axis: 0, stride: 0 })
    );
    for strides in [[1, 1], [2, 1], [5, 2]] {
        let words =
            format!("uint8[2, 3] with strides {strides:?}: oneDNN reports invalid_arguments");
        let error = refused(gather(&[2, 3], &strides), &words);
        assert_eq!(error.downcast_ref().map(Status::code), Some(2));
    }
}

#[test]
fn misaligned_and_device_memory_are_refused() {
    let stream = stream_of(&real());
    let storage = tensor(&[0u8; 9], &[9]);
    let (bytes, layout) = (
        storage.as_slice().unwrap(),
        Layout::row_major(DType::F32, &[2]).unwrap(),
    );
    let view = RawView::from_bytes(&bytes[1..], layout.clone()).unwrap();
    refused(
        Memory::from_view(stream.engine(), &view),
        "not aligned to 4",
    );
    // SAFETY: nothing reads device memory.
    let view =
        unsafe { RawView::from_raw_parts(storage.as_ptr(), "cuda".parse().unwrap(), layout) };
    refused(
        Memory::from_view(stream.engine(), &view.unwrap()),
        "cuda:0 cannot be read",
    );
}

/// Bytes that end where an inaccessible page starts.
fn before_a_guard(len: usize) -> &'static mut [u8] {
    unsafe extern "C" {
        fn mmap(
            hint: *mut u8,
            len: usize,
            protection: c_int,
            flags: c_int,
            file: c_int,
            offset: i64,
        ) -> *mut u8;
        fn mprotect(address: *mut u8, len: usize, protection: c_int) -> c_int;
    }
    const PAGE: usize = 4096;
    const READ_WRITE: c_int = 3;
    const PRIVATE_ANONYMOUS: c_int = 0x22;
    let usable = len.next_multiple_of(PAGE);
    // SAFETY: the mapping is new and never unmapped, and the bytes lie in its accessible part.
    let bytes = unsafe {
        let start = mmap(ptr::null_mut(), usable + PAGE, 0, PRIVATE_ANONYMOUS, -1, 0);
        assert_eq!(mprotect(start, usable, READ_WRITE), 0);
        slice::from_raw_parts_mut(start.add(usable - len), len)
    };
    bytes.fill(0xee);
    bytes
}

/// Reorders between buffers that end with their last element, and compares all their bytes, gaps
/// included, with what the core's copy gives, after a dense conversion if the dtypes differ.
fn assert_exact(from: &Layout, to: &Layout) {
    let mut stream = stream_of(&real());
    let source = before_a_guard(from.byte_span().len());
    (source.iter_mut().zip((1..100).cycle())).for_each(|(byte, value)| *byte = value);
    let source = RawView::from_bytes(source, from.clone()).unwrap();
    let [expected, found] = [(); 2].map(|()| before_a_guard(to.byte_span().len()));
    let mut view = RawViewMut::from_bytes(expected, to.clone()).unwrap();
    let mut dense = Tensor::copy_of(&source).unwrap();
    if from.dtype() != to.dtype() {
        dense = reordered(&dense, to.dtype()).unwrap();
    }
    view.copy_from(&dense.raw_view()).unwrap();

    let source = Memory::from_view(stream.engine(), &source).unwrap();
    let view = RawViewMut::from_bytes(found, to.clone()).unwrap();
    let mut destination = Memory::from_view_mut(stream.engine(), view).unwrap();
    (stream.scope(|scope| scope.reorder(&source, &mut destination))).unwrap();
    assert!(found == expected, "from {from:?} to {to:?}");
}

#[test]
fn the_descriptor_size_passes_the_span_but_a_reorder_does_not() {
    let library = real();
    let layout = Layout::new(DType::F32, &[2, 3], &[8, 2]).unwrap();
    let mut values = [0.0f32; 13];
    let view = ViewMut::new(&mut values, layout.clone()).unwrap();
    let memory = Memory::from_view_mut(stream_of(&library).engine(), view).unwrap();
    // SAFETY: this is the function's type, and the descriptor is live.
    let size = unsafe {
        let get: unsafe extern "C" fn(*const c_void) -> usize =
            library.function("dnnl_memory_desc_get_size").unwrap();
        get(memory.as_raw_descriptor())
    };
    assert_eq!((size, layout.byte_span().len()), (64, 52));
    assert_exact(&layout, &layout);
}

#[test]
fn reorders_agree_with_the_core_and_stay_out_of_gaps() {
    for (from, to, shape) in [
        (DType::F32, DType::F32, [3, 17, 9]),
        (DType::I32, DType::I32, [8, 2, 8]),
        (DType::F32, DType::F32, [16, 1, 32]),
        (DType::U8, DType::U8, [5, 33, 3]),
        (DType::U8, DType::F32, [2, 8, 8]),
        (DType::F32, DType::BF16, [3, 16, 5]),
    ] {
        // Each order of axes: dense, with padded rows, and with a gap after each element.
        let mut patterns = Vec::new();
        for order in orders(3) {
            for (step, padding) in [(1, 0), (1, 3), (2, 0)] {
                let (mut strides, mut stride) = ([0; 3], step);
                for &axis in &order {
                    strides[axis] = stride;
                    stride = stride * shape[axis] as i64 + padding;
                }
                patterns.push(strides);
            }
        }
        let layout = |dtype, strides: &[i64]| Layout::new(dtype, &shape, strides).unwrap();
        for source in &patterns {
            for destination in &patterns {
                assert_exact(&layout(from, source), &layout(to, destination));
            }
        }
    }
}

#[test]
fn packed_elements_stay_within_their_bytes() {
    let mut stream = stream_of(&real());
    let uint4 = "uint4".parse().unwrap();
    for shape in [&[2][..], &[34], &[3, 2], &[5, 18]] {
        let layout = Layout::row_major(uint4, shape).unwrap();
        let values = Vec::from_iter((0..layout.len()).map(|index| (index % 15 + 1) as f32));
        let floats = before_a_guard(4 * values.len());
        let float_layout = Layout::row_major(DType::F32, shape).unwrap();
        let mut floats = RawViewMut::from_bytes(floats, float_layout).unwrap();
        floats
            .copy_from(&View::from_slice(&values, shape).unwrap())
            .unwrap();
        let mut floats = Memory::from_view_mut(stream.engine(), floats).unwrap();
        let packed = RawViewMut::from_bytes(before_a_guard(layout.byte_span().len()), layout);
        let mut packed = Memory::from_view_mut(stream.engine(), packed.unwrap()).unwrap();
        let mut back = zeros(&stream, DType::F32, shape);
        stream.reorder(&floats, &mut packed).unwrap();
        stream.reorder(&packed, &mut floats).unwrap();
        stream.reorder(&floats, &mut back).unwrap();
        stream.wait().unwrap();
        assert_eq!(back.to_tensor().unwrap().as_slice::<f32>().unwrap(), values);
    }
    // Neighbours in the destination share a byte, and are far apart in the source.
    let values = Vec::from_iter((0..1 << 16).map(|index| (index % 13) as f32));
    let columns = tensor(&values, &[256, 256]).permute(&[1, 0]).unwrap();
    let back = reordered(&reordered(&columns, uint4).unwrap(), DType::F32).unwrap();
    assert!(back.as_slice::<f32>().unwrap() == columns.to_vec::<f32>().unwrap());

    let odd = Layout::row_major(uint4, &[3]).unwrap();
    let odd = RawViewMut::from_bytes(before_a_guard(2), odd).unwrap();
    let mut odd = Memory::from_view_mut(stream.engine(), odd).unwrap();
    let mut floats = zeros(&stream, DType::F32, &[3]);
    refused(
        stream.reorder(&floats, &mut odd),
        "the other half of its last byte",
    );
    refused(stream.reorder(&odd, &mut floats), "unimplemented");
    let odd_rows = Tensor::zeros(uint4, &[3, 3]).unwrap();
    refused(Memory::new(stream.engine(), &odd_rows), "invalid_arguments");
}

/// oneDNN splits up to three axes in a table of 12 on its stack, and does not check for room.
#[test]
fn onednn_is_not_left_to_relayout_more_than_8_long_axes() {
    let reversed = |shape: &[usize]| {
        let values = Vec::from_iter((0..shape.iter().product()).map(|it: usize| (it % 127) as u8));
        let order = Vec::from_iter((0..shape.len()).rev());
        tensor(&values, shape).permute(&order).unwrap()
    };
    let (eight, nine) = (reversed(&[2, 1, 2, 2, 2, 2, 2, 2, 32]), reversed(&[2; 9]));
    refused(reordered(&nine, DType::I8), "more than 8 axes");
    for (source, dtype) in [
        (&eight, DType::I8),
        (&nine, DType::U8),
        (&nine.to_contiguous().unwrap(), DType::I8),
    ] {
        let result = reordered(source, dtype).unwrap();
        assert!(result.raw_view().as_bytes().unwrap() == source.to_vec::<u8>().unwrap());
    }
}
