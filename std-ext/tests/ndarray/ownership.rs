//! Who may write an array's elements, and who gets its vector.

use std::sync::Arc;

use dlport_std::ndarray_0_17::*;
use dlport_std::{DType, Device, DeviceType, ErrorKind, Flags, Layout, Tensor, Versioned, ViewMut};
use ndarray::{ArcArray2, Array1, Array2, ArrayView1, Ix1, array, s};

use crate::{counting, refusal};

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

fn first(tensor: &Tensor) -> Option<*const i32> {
    let view = tensor.view::<i32>().unwrap();
    view.iter().next().map(|element| &raw const *element)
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
