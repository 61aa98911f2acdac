//! The `ndarray` adapter, with ndarray's own slicing as the reference.

#![cfg(feature = "ndarray-0_17")]

use std::sync::Arc;

use dlport_std::ndarray_0_17::*;
use dlport_std::{DType, Device, DeviceType, ErrorKind, Flags, Refused, Tensor, Versioned};
use dlport_std::{Layout, View, ViewMut};
use ndarray::{
    ArcArray, ArcArray2, Array, Array0, Array1, Array2, ArrayD, ArrayView1, ArrayView2, ArrayViewD,
    ArrayViewMut1, ArrayViewMutD, Axis, Ix1, Ix3, IxDyn, ShapeBuilder, Slice, arr0, array, s,
};

fn counting(shape: &[usize]) -> Tensor {
    Tensor::from_vec((0..shape.iter().product::<usize>() as i32).collect(), shape).unwrap()
}

/// Imports `owner`'s bytes under any description, as a foreign producer may give it.
fn foreign(owner: Arc<[u64; 8]>, layout: &Layout, device: Device) -> Tensor {
    let data = Arc::as_ptr(&owner).cast();
    // SAFETY: each test's layout lies within the owner, and nothing writes it.
    let managed = unsafe {
        let view = dlport_std::RawView::from_raw_parts(data, device, layout.clone()).unwrap();
        Versioned::export_unchecked(&view, Flags::READ_ONLY, || owner)
    };
    managed.unwrap().try_into().unwrap()
}

/// The cause of a refusal, which must hand back the same tensor.
fn refusal<A: TryFrom<Tensor, Error = Refused<Tensor>>>(tensor: Tensor) -> ErrorKind {
    let before = (tensor.base_ptr(), tensor.layout(), tensor.to_string());
    let refused = A::try_from(tensor).err().expect("a refusal");
    let (kind, tensor) = (refused.error().kind(), refused.into_inner());
    assert_eq!(
        (tensor.base_ptr(), tensor.layout(), tensor.to_string()),
        before
    );
    kind
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }

    /// The same slices, flips and swaps, made by each crate on storage of its own.
    fn pair(&mut self) -> (ArrayD<i32>, Tensor) {
        let shape: Vec<usize> = (0..self.below(6)).map(|_| 1 + self.below(4)).collect();
        let mut tensor = counting(&shape);
        let mut array = Array::from_shape_vec(&*shape, tensor.to_vec().unwrap()).unwrap();
        for _ in 0..self.below(2 * shape.len() + 1) {
            let axis = self.below(shape.len());
            tensor = match self.below(3) {
                0 => {
                    let extent = array.shape()[axis];
                    let start = self.below(extent / 2 + 1);
                    let end = extent - self.below((extent - start).min(1) + 1);
                    let step = 1 + self.below(2);
                    let slice = Slice::from(start..end).step_by(step as isize);
                    array.slice_axis_inplace(Axis(axis), slice);
                    tensor.slice(axis, start..end, step)
                }
                1 => {
                    array.invert_axis(Axis(axis));
                    tensor.flip(axis)
                }
                _ => {
                    let mut order: Vec<usize> = (0..shape.len()).collect();
                    order.swap(axis, self.below(shape.len()));
                    array = array.permuted_axes(&*order);
                    tensor.permute(&order)
                }
            }
            .unwrap();
        }
        (array, tensor)
    }
}

fn first(tensor: &Tensor) -> Option<*const i32> {
    let view = tensor.view::<i32>().unwrap();
    view.iter().next().map(|element| &raw const *element)
}

fn addresses<'a>(elements: impl IntoIterator<Item = &'a i32>) -> Vec<*const i32> {
    elements.into_iter().map(|at| &raw const *at).collect()
}

#[test]
fn random_arrays_become_tensors_in_place() {
    let mut random = Random(1);
    for _ in 0..2000 {
        let (mut array, _) = random.pair();
        let (expected, places) = (array.clone(), addresses(&array));
        assert_eq!(
            addresses(from_array_view(&array.view()).unwrap().iter()),
            places
        );
        let mutable = from_array_view_mut(array.view_mut()).unwrap();
        assert_eq!(addresses(mutable.view().iter()), places);

        let mut tensor = Tensor::try_from(array).unwrap();
        assert_eq!(tensor.shape(), expected.shape());
        let view = tensor.view_mut::<i32>().unwrap();
        assert!(view.view().iter().eq(&expected));
        assert_eq!(addresses(view.view().iter()), places);
    }
}

#[test]
fn random_tensors_become_arrays_in_place() {
    let mut random = Random(2);
    let (mut moved_with_offset, mut refused) = (0, 0);
    for _ in 0..2000 {
        let (expected, mut tensor) = random.pair();
        let places = addresses(tensor.view::<i32>().unwrap().iter());
        let view = ArrayViewD::<i32>::try_from(&tensor).unwrap();
        assert_eq!((addresses(&view), view), (places.clone(), expected.view()));
        let view = ArrayViewMutD::<i32>::try_from(&mut tensor).unwrap();
        assert_eq!(addresses(&view), places);
        assert_eq!(copy_to_array::<i32, IxDyn>(&tensor).unwrap(), expected);

        let span = tensor.layout().byte_span();
        if span.start > 0 && span.len() > 4 * tensor.len() {
            assert_eq!(refusal::<ArrayD<i32>>(tensor), ErrorKind::NotVector);
            refused += 1;
        } else {
            let array = ArrayD::<i32>::try_from(tensor).unwrap();
            assert_eq!((addresses(&array), array), (places, expected));
            moved_with_offset += usize::from(span.start > 0);
        }
    }
    assert!(moved_with_offset > 20 && refused > 20);
}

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
fn writes_through_mutable_views_arrive() {
    let mut array = Array2::<u8>::zeros((2, 2));
    let mut view = from_array_view_mut(array.slice_mut(s![..;-1, 1])).unwrap();
    *view.get_mut(&[0]).unwrap() = 9;
    assert_eq!(array, array![[0, 0], [0, 9]]);

    let mut cells = [0u8; 3];
    let reversed = ViewMut::from_slice(&mut cells, &[3])
        .unwrap()
        .flip(0)
        .unwrap();
    to_array_view_mut::<_, Ix1, _>(reversed).unwrap()[0] = 5;
    assert_eq!(cells, [0, 0, 5]);
}

#[test]
fn a_shared_array_is_read_only_and_never_sees_a_later_write() {
    let mut array = array![[1, 2], [3, 4]].into_shared();
    let address = array.as_ptr();
    let mut tensor = Tensor::try_from(array.clone()).unwrap();
    assert_eq!(first(&tensor), Some(address));
    assert_eq!(
        tensor.view_mut::<i32>().unwrap_err().kind(),
        Some(ErrorKind::ReadOnly)
    );
    assert_eq!(
        refusal::<ArcArray2<i32>>(tensor.flip(0).unwrap()),
        ErrorKind::NotVector
    );
    assert_eq!(
        refusal::<ArcArray2<i32>>(tensor.slice(0, 1.., 1).unwrap()),
        ErrorKind::NotVector
    );

    array[[0, 0]] = 10;
    let mut back = ArcArray2::<i32>::try_from(tensor.clone()).unwrap();
    assert_eq!(back.as_ptr(), address);
    back[[0, 1]] = 20;
    assert_eq!(tensor.as_slice::<i32>().unwrap(), [1, 2, 3, 4]);
}

#[test]
fn an_export_holds_a_shared_array_until_it_is_deleted() {
    let array = array![1, 2].into_shared();
    let tensor = Tensor::try_from(array.clone()).unwrap();
    let export = tensor.into_versioned().unwrap();
    assert!(!array.is_unique());
    drop(export);
    assert!(array.is_unique());
}

#[test]
fn a_sole_shared_array_is_writable_and_comes_back() {
    let array = array![[1, 2], [3, 4]].into_shared();
    let address = array.as_ptr();
    let mut tensor = Tensor::try_from(array).unwrap();
    *tensor.view_mut::<i32>().unwrap().get_mut(&[1, 1]).unwrap() = 0;
    let back = ArcArray2::<i32>::try_from(tensor).unwrap();
    assert_eq!(back.as_ptr(), address);
    assert_eq!(back, array![[1, 2], [3, 0]]);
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
fn only_a_sole_vector_of_the_right_type_is_taken() {
    let tensor = counting(&[2]);
    assert_eq!(
        refusal::<Array1<i32>>(tensor.clone()),
        ErrorKind::NotExclusive
    );
    let export = tensor.to_versioned().unwrap();
    assert_eq!(refusal::<Array1<i32>>(tensor), ErrorKind::NotExclusive);
    assert_eq!(
        refusal::<Array1<i32>>(export.try_into().unwrap()),
        ErrorKind::NotVector
    );
    let kind = refusal::<Array1<f32>>(counting(&[2]));
    assert!(matches!(kind, ErrorKind::DTypeMismatch { .. }));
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

#[test]
fn an_import_is_checked_and_released_once() {
    let owner = Arc::new([0; 8]);
    let layout = Layout::row_major(DType::I32, &[2]).unwrap();
    let view_of = |tensor: &Tensor| ArrayView1::<i32>::try_from(tensor).map(|view| view.len());
    assert_eq!(
        view_of(&foreign(owner.clone(), &layout, Device::CPU)).unwrap(),
        2
    );

    let skewed = foreign(
        owner.clone(),
        &layout.with_byte_offset(1).unwrap(),
        Device::CPU,
    );
    let kind = view_of(&skewed).unwrap_err().kind();
    assert!(matches!(kind, Some(ErrorKind::Misaligned { .. })));
    assert_eq!(copy_to_array::<i32, Ix1>(&skewed).unwrap(), array![0, 0]);
    assert_eq!(Arc::strong_count(&owner), 2);
    refusal::<Array1<i32>>(skewed);

    let device = Device::new(DeviceType::Cuda, 0);
    let kind = refusal::<Array1<i32>>(foreign(owner.clone(), &layout, device));
    assert_eq!(kind, ErrorKind::NotHostReadable { device });
    assert_eq!(Arc::strong_count(&owner), 1);
}

#[test]
fn a_raw_write_never_reaches_an_array_as_a_bool() {
    let spoiled = || {
        let mut tensor = Tensor::try_from(array![true, false, true]).unwrap();
        tensor.raw_view_mut().unwrap().into_bytes().unwrap()[1] = 2;
        tensor
    };
    let part = |start, end, step| spoiled().slice(0, start..end, step).unwrap();
    assert!(ArrayView1::<bool>::try_from(&spoiled()).is_err());
    // The array would own the gap or the head too, and `into_raw_vec_and_offset` would show it.
    for tensor in [part(0, 3, 1), part(0, 3, 2), part(2, 3, 1)] {
        let kind = refusal::<Array1<bool>>(tensor);
        assert!(matches!(kind, ErrorKind::InvalidBool { value: 2, .. }));
    }
    let head = Array1::<bool>::try_from(part(0, 1, 1)).unwrap();
    assert_eq!(head.into_raw_vec_and_offset().0, [true]);

    let mut flags = array![true];
    assert!(
        from_array_view_mut(flags.view_mut())
            .unwrap()
            .untyped()
            .is_err()
    );
}
