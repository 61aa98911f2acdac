//! Views and copies.

use core::array;

use dlport::{DType, Element, ErrorKind, Expect, Layout, RawView, RawViewMut, View, ViewMut};

use crate::refusal;

pub fn run() {
    shared();
    mutable();
    packed();
    transpose(|n| n as u8);
    transpose(|n| 0x0100 + n as u16);
    transpose(|n| [n as u8, 1, 2]);
    transpose(|n| 0x0102_0300 + n as u32);
    transpose(|n| 0x0102_0304_0506_0700 + n as u64);
    misaligned_copies();
}

fn shared() {
    let view = View::from_slice(&[1_i32, 2, 3, 400, 500, 600], &[2, 3]).unwrap();
    assert_eq!(view.get(&[1, 2]), Ok(&600));
    assert!(view.flip(1).unwrap().iter().eq(&[3, 2, 1, 600, 500, 400]));
    assert_eq!(
        view.select(0, 1).unwrap().as_slice().unwrap(),
        [400, 500, 600]
    );
    let mismatch = ErrorKind::ExtentMismatch {
        axis: 1,
        expected: 4,
        found: 3,
    };
    assert_eq!(
        refusal(view.check(&Expect::new().shape(&[None, Some(4)]))),
        mismatch
    );

    // SAFETY: the tensor is lent for the closure, and the view of it ends there.
    let lent = view.with_dl_tensor(|tensor| unsafe {
        let again = RawView::from_dl_tensor(tensor)
            .unwrap()
            .typed::<i32>()
            .unwrap();
        again.get(&[1, 0]).copied()
    });
    assert_eq!(lent, Ok(Ok(400)));
    assert_eq!(
        view.untyped().get_bytes(&[1, 0]).unwrap(),
        400_i32.to_ne_bytes()
    );

    let bools = RawView::from_bytes(&[1, 2], Layout::row_major(DType::BOOL, &[2]).unwrap());
    let invalid = ErrorKind::InvalidBool {
        byte_offset: 1,
        value: 2,
    };
    assert_eq!(refusal(bools.unwrap().typed::<bool>()), invalid);
}

fn mutable() {
    let mut grid = [0_u16; 6];
    let view = ViewMut::from_slice(&mut grid, &[2, 3]).unwrap();
    let (left, mut right) = view.split_at(1, 1).unwrap();
    left.into_iter().for_each(|cell| *cell = 0x0102);
    *right.get_mut(&[1, 1]).unwrap() = 7;
    assert_eq!(grid, [0x0102, 0, 0, 0x0102, 0, 7]);
}

/// The low bits come first, whatever the board's byte order.
fn packed() {
    let layout = Layout::row_major("uint6".parse().unwrap(), &[4]).unwrap();
    let view = RawView::from_bytes(&[0b1000_0001, 0b0011_1111, 0b1000_0100], layout).unwrap();
    let values = [0, 1, 2, 3].map(|index| view.get_bits(&[index], 0).unwrap());
    assert_eq!(values, [1, 0b11_1110, 3, 0b10_0001]);
}

fn transpose<T: Element + PartialEq>(value: fn(usize) -> T) {
    const ROWS: usize = 9;
    const COLUMNS: usize = 17;
    let source: [T; ROWS * COLUMNS] = array::from_fn(value);
    let mut copy = [value(0); ROWS * COLUMNS];
    let view = View::from_slice(&source, &[ROWS, COLUMNS]).unwrap();
    let mut target = ViewMut::from_slice(&mut copy, &[COLUMNS, ROWS]).unwrap();
    target.copy_from(&view.permute(&[1, 0]).unwrap()).unwrap();
    assert!((0..copy.len()).all(|n| copy[n] == value(n % ROWS * COLUMNS + n / ROWS)));
}

/// A Cortex-M0 faults on a misaligned word, so each pair of alignments is tried.
fn misaligned_copies() {
    let source: [u8; 32] = array::from_fn(|n| n as u8);
    let dense = Layout::row_major(DType::U64, &[3]).unwrap();
    for (from, to) in (0..8).flat_map(|from| (0..8).map(move |to| (from, to))) {
        let mut copy = [0xEE; 32];
        let view = RawView::from_bytes(&source[from..], dense.flip(0).unwrap()).unwrap();
        let mut target = RawViewMut::from_bytes(&mut copy[to..], dense.clone()).unwrap();
        target.copy_from(&view).unwrap();
        let expected = (0..32_usize).map(|n| match n.wrapping_sub(to) {
            n @ 0..24 => (from + 16 - n / 8 * 8 + n % 8) as u8,
            _ => 0xEE,
        });
        assert!(copy.into_iter().eq(expected), "from {from} to {to}");
    }
}
