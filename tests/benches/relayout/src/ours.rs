//! Our side: `copy_from` between views, with its checks and its planning on the clock.

use std::hint::black_box;

use dlport::{DType, DTypeCode, Layout, RawView, RawViewMut};

use crate::{case::Case, race::Clock};

/// The engine sees only an element's size, so bytes in lanes stand for every dtype.
pub fn copy(case: &Case, dst: &mut [u8], src: &[u8], clock: &mut Clock) {
    let dtype = DType::new(DTypeCode::UInt, 8, case.element as u16).unwrap();
    let strides: Vec<_> = case.strides.iter().map(|&stride| stride as i64).collect();
    let from = Layout::new(dtype, &case.shape, &strides).unwrap();
    let from = from
        .with_byte_offset((case.offset * case.element) as isize)
        .unwrap();
    let src = RawView::from_bytes(src, from).unwrap();
    let mut dst =
        RawViewMut::from_bytes(dst, Layout::row_major(dtype, &case.shape).unwrap()).unwrap();
    clock.time(|| black_box(&mut dst).copy_from(black_box(&src)).unwrap());
}
