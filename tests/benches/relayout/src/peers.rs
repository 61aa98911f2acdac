//! The peers, each through its public interface, with all set-up outside the clock.

use std::hint::black_box;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use ndarray::{ArrayView, ArrayViewMut, Dimension, IxDyn, ShapeBuilder};
use strided_view::{StridedView, StridedViewMut};

use crate::{
    case::{Case, row_major},
    race::Clock,
};

/// `assign` between views of rank `D`.
pub fn ndarray<T: Pod, D: Dimension>(case: &Case, dst: &mut [u8], src: &[u8], clock: &mut Clock) {
    // ndarray takes strides as unsigned, and a slice that starts at the lowest element.
    let strides: Vec<_> = case.strides.iter().map(|&stride| stride as usize).collect();
    let below = (case.shape.iter().zip(&case.strides))
        .map(|(&extent, &stride)| (extent - 1) * (-stride).max(0) as usize);
    let elements = &cast_slice::<_, T>(src)[case.offset - below.sum::<usize>()..];
    let src = ArrayView::from_shape(IxDyn(&case.shape).strides(IxDyn(&strides)), elements);
    let dst = ArrayViewMut::from_shape(IxDyn(&case.shape), cast_slice_mut::<_, T>(dst));
    let src = src
        .and_then(|view| view.into_dimensionality::<D>())
        .unwrap();
    let mut dst = dst
        .and_then(|view| view.into_dimensionality::<D>())
        .unwrap();
    clock.time(|| black_box(&mut dst).assign(black_box(&src)));
}

pub fn strided_perm<T: Pod + Send + Sync>(
    case: &Case,
    dst: &mut [u8],
    src: &[u8],
    clock: &mut Clock,
) {
    let src = StridedView::<T>::new(
        cast_slice(src),
        &case.shape,
        &case.strides,
        case.offset as isize,
    )
    .unwrap();
    let mut dst =
        StridedViewMut::new(cast_slice_mut(dst), &case.shape, &row_major(&case.shape), 0).unwrap();
    clock.time(|| {
        strided_perm::copy_into(
            black_box(&mut dst),
            black_box(&src),
            threadteam::Exec::serial(),
        )
        .unwrap()
    });
}

/// The `transpose` crate, for a source that is a matrix of `rows` by `columns`.
pub fn transpose<T: Pod>(
    [rows, columns]: [usize; 2],
    dst: &mut [u8],
    src: &[u8],
    clock: &mut Clock,
) {
    let (dst, src) = (cast_slice_mut::<_, T>(dst), cast_slice(src));
    clock.time(|| {
        transpose::transpose(
            black_box(src),
            black_box(dst),
            black_box(columns),
            black_box(rows),
        )
    });
}

/// Takes the destination, the source, its rows and columns, and the size of an element.
pub type Prepare = unsafe extern "C" fn(*mut u8, *const u8, usize, usize, usize);

/// The two halves of `OpenCv` in `run.py`.
#[derive(Clone, Copy)]
pub struct OpenCv {
    pub prepare: Prepare,
    pub call: extern "C" fn(),
}

impl OpenCv {
    /// Transposes a matrix. The trip through Python, timed on a matrix of 5 by 5, is taken off.
    pub fn transpose(
        self,
        [rows, columns]: [usize; 2],
        dst: &mut [u8],
        src: &[u8],
        clock: &mut Clock,
    ) {
        let element = dst.len() / (rows * columns);
        assert!(src.len() == dst.len() && rows * columns >= 25);
        // SAFETY: both matrices fit the slices, which outlive the calls.
        unsafe {
            (self.prepare)(
                dst.as_mut_ptr(),
                src.as_ptr(),
                rows.min(5),
                columns.min(5),
                element,
            )
        };
        clock.excuse(|| (self.call)());
        // SAFETY: as above.
        unsafe { (self.prepare)(dst.as_mut_ptr(), src.as_ptr(), rows, columns, element) };
        clock.time(|| (self.call)());
    }
}
