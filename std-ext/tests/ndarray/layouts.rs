//! Ranks, broadcasts, and shapes and strides at their limits.

use dlport_std::ndarray_0_17::*;
use dlport_std::{DType, ErrorKind, Layout, Tensor, View, ViewMut};
use ndarray::{
    ArcArray, Array, Array0, Array1, Array2, ArrayD, ArrayView1, ArrayView2, ArrayViewD,
    ArrayViewMut1, ArrayViewMutD, Ix3, IxDyn, ShapeBuilder, arr0, array,
};

use crate::{counting, refusal};

#[test]
fn static_ranks_convert_and_other_ranks_are_refused() {
    let scalar = Tensor::try_from(arr0(7u8)).unwrap();
    assert_eq!(Array0::<u8>::try_from(scalar).unwrap(), arr0(7u8));
    let columns = Array::from_shape_vec((2, 3).f(), vec![1, 2, 3, 4, 5, 6]).unwrap();
    let mut tensor = Tensor::try_from(columns.clone()).unwrap();
    assert_eq!(tensor.strides(), [1, 2]);
    assert_eq!(ArrayView2::<i32>::try_from(&tensor).unwrap(), columns);

    let kind = |expected| ErrorKind::RankMismatch { expected, found: 2 };
    assert_eq!(
        ArrayView1::<i32>::try_from(&tensor).unwrap_err().kind(),
        Some(kind(1))
    );
    assert_eq!(
        ArrayViewMut1::<i32>::try_from(&mut tensor)
            .unwrap_err()
            .kind(),
        Some(kind(1))
    );
    assert_eq!(
        copy_to_array::<i32, Ix3>(&tensor).unwrap_err().kind(),
        Some(kind(3))
    );
    assert_eq!(refusal::<Array1<i32>>(tensor.clone()), kind(1));
    assert_eq!(refusal::<ArcArray<i32, Ix3>>(tensor), kind(3));
}

#[test]
fn too_many_axes_hand_the_array_back() {
    let kind = ErrorKind::RankAboveCap { rank: 65, cap: 64 };
    let mut array = ArrayD::from_elem(vec![1; 65], 7u8);
    assert_eq!(from_array_view(&array.view()).unwrap_err().kind(), kind);
    let refused = from_array_view_mut(array.view_mut()).unwrap_err();
    assert_eq!(
        (refused.error().kind(), refused.into_inner().sum()),
        (kind, 7)
    );
    let refused = Tensor::try_from(array).unwrap_err();
    assert_eq!(refused.error().kind(), kind);
    let refused = Tensor::try_from(refused.into_inner().into_shared()).unwrap_err();
    assert_eq!(
        (refused.error().kind(), refused.into_inner().sum()),
        (kind, 7)
    );
    assert_eq!(
        Tensor::try_from(ArrayD::from_elem(vec![1; 64], 7u8))
            .unwrap()
            .rank(),
        64
    );
}

#[test]
fn a_broadcast_can_be_read_but_not_written_or_owned() {
    let mut tensor = counting(&[2]).broadcast(&[2, 2]).unwrap();
    assert_eq!(
        ArrayView2::<i32>::try_from(&tensor).unwrap(),
        array![[0, 1], [0, 1]]
    );
    let kind = ErrorKind::Overlap { axis: 0, stride: 0 };
    assert_eq!(
        ArrayViewMutD::<i32>::try_from(&mut tensor)
            .unwrap_err()
            .kind(),
        Some(kind)
    );
    assert_eq!(refusal::<Array2<i32>>(tensor), kind);

    let row = array![1, 2];
    let view = from_array_view(&row.broadcast((2, 2)).unwrap()).unwrap();
    assert!(view.iter().eq(&[1, 2, 1, 2]));
}

#[test]
fn strides_that_address_nothing_may_be_anything() {
    let mut cells = [1, 2];
    for (shape, strides) in [
        ([1, 2], [i64::MIN, 1]),
        ([2, 1], [1, i64::MAX]),
        ([3, 0], [0, 0]),
        ([0, 3], [i64::MIN, i64::MIN]),
    ] {
        let layout = Layout::new(DType::I32, &shape, &strides).unwrap();
        let expected = &[1, 2][..layout.len()];
        let view = View::new(&cells, layout.clone()).unwrap();
        let array: ArrayView2<i32> = to_array_view(&view).unwrap();
        assert!(array.shape() == shape && array.to_owned().iter().eq(expected));
        let array: ArrayViewMutD<i32> =
            to_array_view_mut(ViewMut::new(&mut cells, layout).unwrap()).unwrap();
        assert!(array.shape() == shape && array.iter().eq(expected));
    }
}

#[test]
fn an_empty_shape_whose_other_extents_overflow_is_refused() {
    let extent = usize::MAX / 4;
    let mut tensor = Tensor::zeros(DType::I32, &[extent, 0, extent]).unwrap();
    let kind = ErrorKind::CountOverflow { axis: 2, extent };
    assert_eq!(
        ArrayViewD::<i32>::try_from(&tensor).unwrap_err().kind(),
        Some(kind)
    );
    assert_eq!(
        ArrayViewMutD::<i32>::try_from(&mut tensor)
            .unwrap_err()
            .kind(),
        Some(kind)
    );
    assert_eq!(
        copy_to_array::<i32, IxDyn>(&tensor).unwrap_err().kind(),
        Some(kind)
    );
    assert_eq!(refusal::<ArrayD<i32>>(tensor), kind);

    let tensor = Tensor::zeros(DType::I32, &[extent, 0]).unwrap();
    assert_eq!(Array2::<i32>::try_from(tensor).unwrap().dim(), (extent, 0));
}
