//! Copies between any two layouts, against the model, bit by bit.

use dlport::{DType, Layout, RawView, RawViewMut, View, ViewMut};
use dlport_tests::model::Model;
use fastrand::Rng;

use crate::{allocations, assert_refused, layouts::random_strided};

/// The strides of a permuted, flipped and stepped part of a dense tensor.
fn disjoint_strides(rng: &mut Rng, shape: &[usize]) -> Vec<i64> {
    let mut order: Vec<_> = (0..shape.len()).collect();
    rng.shuffle(&mut order);
    let (mut strides, mut finer) = (vec![0; shape.len()], 1);
    for axis in order {
        finer *= rng.i64(1..3);
        strides[axis] = if rng.bool() { finer } else { -finer };
        finer *= shape[axis] as i64;
    }
    strides
}

/// A layout at any alignment, random bytes around it, and the bit at which each element starts.
fn place(
    rng: &mut Rng,
    dtype: DType,
    bits: i64,
    shape: &[usize],
    strides: &[i64],
) -> (Layout, Vec<u8>, Vec<i64>) {
    let layout = Layout::new(dtype, shape, strides).unwrap();
    let first = rng.isize(0..9) - layout.byte_span().start;
    let layout = layout.with_byte_offset(first).unwrap();
    let bytes = (0..layout.byte_span().end + 3)
        .map(|_| rng.u8(..))
        .collect();
    let starts = Model::strided(shape, strides, 0)
        .positions
        .iter()
        .map(|position| first as i64 * 8 + position * bits)
        .collect();
    (layout, bytes, starts)
}

#[test]
fn a_copy_moves_each_element_and_nothing_else() {
    let mut rng = Rng::with_seed(3);
    let names = [
        "uint1",
        "int4",
        "float6_e2m3fnx3",
        "int4_padded",
        "uint8",
        "float16",
        "uint8x3",
        "float32",
        "int64",
        "complex128",
    ];
    for name in names.iter().cycle().take(2000) {
        let dtype: DType = name.parse().unwrap();
        let bits = dtype
            .size()
            .map_or(i64::from(dtype.bits()) * i64::from(dtype.lanes()), |size| {
                size as i64 * 8
            });
        let (shape, strides, _) = random_strided(&mut rng);
        let (from, source, source_starts) = place(&mut rng, dtype, bits, &shape, &strides);
        let strides = match dtype.is_packed() {
            true => Layout::row_major(dtype, &shape).unwrap().strides().to_vec(),
            false => disjoint_strides(&mut rng, &shape),
        };
        let (to, mut target, target_starts) = place(&mut rng, dtype, bits, &shape, &strides);

        let mut expected = target.clone();
        for (to, from) in target_starts.iter().zip(&source_starts) {
            for (to, from) in (0..bits).map(|bit| ((to + bit) as usize, (from + bit) as usize)) {
                expected[to / 8] &= !(1 << (to % 8));
                expected[to / 8] |= (source[from / 8] >> (from % 8) & 1) << (to % 8);
            }
        }
        let source = RawView::from_bytes(&source, from).unwrap();
        let mut view = RawViewMut::from_bytes(&mut target, to.clone()).unwrap();
        assert_eq!(allocations(|| view.copy_from(&source).unwrap()), (0, 0));
        assert_eq!(target, expected, "{source:?} to {to:?}");
    }
}

#[test]
fn a_refused_copy_writes_nothing() {
    let mut flags = [false; 3];
    let mut target = ViewMut::from_slice(&mut flags, &[3]).unwrap();
    let bools = Layout::row_major(DType::BOOL, &[3]).unwrap();
    assert_refused!(
        target.copy_from(&RawView::from_bytes(&[1, 1, 2], bools.clone()).unwrap()),
        InvalidBool {
            byte_offset: 2,
            value: 2
        }
    );
    assert_refused!(
        target.copy_from(&View::from_slice(&[1u8; 3], &[3]).unwrap()),
        DTypeMismatch { .. }
    );
    assert_refused!(
        target.copy_from(&View::from_slice(&[true; 3], &[1, 3]).unwrap()),
        RankMismatch {
            expected: 1,
            found: 2
        }
    );
    assert_refused!(
        target.copy_from(&View::from_slice(&[true; 2], &[2]).unwrap()),
        ExtentMismatch {
            axis: 0,
            expected: 3,
            found: 2
        }
    );
    // SAFETY: device memory is never read.
    let on_device = unsafe { RawView::from_raw_parts(0x1000 as _, "cuda".parse().unwrap(), bools) };
    assert_refused!(
        target.copy_from(&on_device.unwrap()),
        NotHostReadable { .. }
    );
    assert_eq!(flags, [false; 3]);
}
