//! Layouts and their operations.

use dlport::{DType, Error, ErrorKind, Layout};

use crate::refusal;

#[track_caller]
fn expect(layout: Result<Layout, Error>, shape: &[usize], strides: &[i64], byte_offset: isize) {
    let layout = layout.unwrap();
    assert_eq!((layout.shape(), layout.strides()), (shape, strides));
    assert_eq!(layout.byte_offset(), byte_offset);
}

pub fn run() {
    let cube = Layout::row_major(DType::I16, &[2, 3, 4]).unwrap();
    assert_eq!((cube.len(), cube.byte_span()), (24, 0..48));
    assert_eq!(cube.offset_of(&[1, 2, 3]), Ok(23));
    assert!(cube.is_contiguous() && !cube.may_overlap());
    assert_eq!(cube.check_fits(48), Ok(()));
    assert_eq!(
        refusal(cube.check_fits(47)),
        ErrorKind::OutOfBuffer {
            start: 0,
            end: 48,
            len: 47
        }
    );

    expect(
        Layout::column_major(DType::I16, &[2, 3, 4]),
        &[2, 3, 4],
        &[1, 2, 6],
        0,
    );
    expect(cube.slice(2, 1.., 2), &[2, 3, 2], &[12, 4, 2], 2);
    expect(cube.select(0, 1), &[3, 4], &[4, 1], 24);
    expect(cube.flip(1), &[2, 3, 4], &[12, -4, 1], 16);
    expect(cube.permute(&[2, 0, 1]), &[4, 2, 3], &[1, 12, 4], 0);
    expect(
        cube.broadcast(&[5, 2, 3, 4]),
        &[5, 2, 3, 4],
        &[0, 12, 4, 1],
        0,
    );
    expect(
        cube.unsqueeze(1).unwrap().squeeze(1),
        &[2, 3, 4],
        &[12, 4, 1],
        0,
    );
    expect(
        cube.slice(2, ..2, 1).unwrap().reshape(&[6, 2]),
        &[6, 2],
        &[4, 1],
        0,
    );

    let reversed = Layout::new(DType::F64, &[3, 2], &[-2, -1]).unwrap();
    assert_eq!(reversed.byte_span(), -40..8);
    assert!(
        Layout::new(DType::U8, &[3, 3], &[2, 1])
            .unwrap()
            .may_overlap()
    );
    let transposed = cube.permute(&[2, 1, 0]).unwrap();
    assert!(matches!(
        refusal(transposed.reshape(&[24])),
        ErrorKind::ReshapeNeedsCopy { .. }
    ));
    let too_deep = Layout::row_major(DType::U8, &[1; 9]);
    assert_eq!(
        refusal(too_deep),
        ErrorKind::RankAboveCap { rank: 9, cap: 8 }
    );
}
