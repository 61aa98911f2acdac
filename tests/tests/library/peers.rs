//! Round trips with the real `dlpark` and `dlpk`.

use std::sync::Arc;

use dlpark::{DlpackElement, ManagedTensorBase, metadata::Fixed};
use dlport::abi::{DLManagedTensor, DLManagedTensorVersioned};
use dlport::{Abi, IgnoreReadOnly, Imported, Managed, Versioned};

/// `Ours` and `Theirs` are the same C struct.
fn with_dlpark<Ours: Abi, Theirs: ManagedTensorBase>() {
    let elements = Arc::<[f32]>::from([1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let ours = Managed::<Ours>::export_buffer(IgnoreReadOnly(elements.clone()), &[2, 3]).unwrap();
    // SAFETY: each side hands the other a live tensor, and nobody writes the elements.
    unsafe {
        let theirs = dlpark::Managed::<Theirs>::from_raw(ours.into_raw().cast()).unwrap();
        let seen = theirs.validate().unwrap();
        assert_eq!(
            (seen.shape(), seen.strides()),
            (&[2, 3][..], Some(&[3, 1][..]))
        );
        assert_eq!(seen.cpu_slice::<f32>().unwrap().as_ptr(), elements.as_ptr());

        // They export the transpose, backed by our export.
        let prepared = Fixed::new([3i64, 2], [1i64, 3])
            .prepare_as::<Theirs>()
            .unwrap();
        let data = seen.data_ptr().cast_mut();
        let mut transposed = prepared.initialize(Box::new(
            Managed::<Ours>::from_raw(theirs.into_raw().cast()).unwrap(),
        ));
        transposed
            .set_data(data)
            .set_dtype(f32::DTYPE)
            .set_device(dlpark::ffi::DLDevice::CPU);

        let back = Imported::from_raw(transposed.finish().into_raw().cast::<Ours>()).unwrap();
        assert!(
            back.view::<f32>()
                .unwrap()
                .iter()
                .eq(&[1.0, 4.0, 2.0, 5.0, 3.0, 6.0])
        );
        assert_eq!(Arc::strong_count(&elements), 2);
    }
    assert_eq!(Arc::strong_count(&elements), 1);
}

#[test]
fn dlpark_versioned() {
    with_dlpark::<DLManagedTensorVersioned, dlpark::ffi::DLManagedTensorVersioned>();
}

#[test]
fn dlpark_legacy() {
    with_dlpark::<DLManagedTensor, dlpark::ffi::DLManagedTensor>();
}

#[test]
fn dlpk_both_ways() {
    let elements = Arc::<[i32]>::from([1, 2, 3]);
    let ours = Versioned::export_buffer(elements.clone(), &[3]).unwrap();
    // SAFETY: we hand over a live tensor.
    let theirs = unsafe { dlpk::DLPackTensor::from_ptr(ours.into_raw().cast()) };
    let seen: &[i32] = theirs.as_ref().try_into().unwrap();
    assert_eq!(
        (seen, seen.as_ptr(), theirs.is_read_only()),
        (&[1, 2, 3][..], elements.as_ptr(), true)
    );
    drop(theirs);
    assert_eq!(Arc::strong_count(&elements), 1);

    let elements = vec![4.0f64, 5.0];
    let address = elements.as_ptr();
    let pointer = dlpk::DLPackTensor::try_from(elements).unwrap().into_raw();
    // SAFETY: they hand over a live tensor.
    let back =
        unsafe { Imported::from_raw(pointer.as_ptr().cast::<DLManagedTensorVersioned>()) }.unwrap();
    let seen = back.as_slice::<f64>().unwrap();
    assert_eq!((seen, seen.as_ptr()), (&[4.0, 5.0][..], address));
}
