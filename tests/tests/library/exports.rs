//! Exports, on the heap and from slots.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    slice,
    sync::Arc,
    sync::mpsc,
};

use dlport::abi::{DLManagedTensor, DLPackVersion, DLTensor};
use dlport::{
    DType, Error, ErrorKind, Export, Exporter, Flags, IgnoreReadOnly, Imported, Layout, Legacy,
    Offer, RawView, Slot, Versioned, View, ViewMut,
};
use dlport_tests::forever;

use crate::{allocations, assert_refused};

fn described(managed: &Versioned) -> DLTensor {
    // SAFETY: the struct is live.
    unsafe { (*managed.as_ptr()).dl_tensor }
}

fn exporter<O>() -> Exporter<O> {
    forever(Slot::new()).claim()
}

/// An owner whose offer is whatever the test says.
struct Custom<T>(T, fn(&mut T) -> Result<Offer<'_>, Error>);

impl<T: Send + 'static> Export for Custom<T> {
    fn offer(&mut self) -> Result<Offer<'_>, Error> {
        self.1(&mut self.0)
    }
}

#[test]
fn a_vec_goes_out_in_one_allocation_and_no_copy() {
    let elements = vec![1.0f32; 6];
    let address = elements.as_ptr();
    let counted = allocations(|| {
        let managed = Versioned::export_buffer(elements, &[2, 3]).unwrap();
        let tensor = described(&managed);
        assert_eq!(
            (tensor.data.cast_const().cast(), tensor.byte_offset),
            (address, 0)
        );
        // SAFETY: there are two axes.
        assert_eq!(unsafe { slice::from_raw_parts(tensor.strides, 2) }, [3, 1]);
        assert_eq!(
            managed.version(),
            Some(DLPackVersion { major: 1, minor: 4 })
        );
    });
    assert_eq!(counted, (1, -24));
}

#[test]
fn flags_tell_who_else_has_the_data() {
    let flags = |managed: Versioned| managed.flags().unwrap();
    let unique: &'static mut [u8] = forever([1]);
    assert_eq!(
        flags(Versioned::export_buffer(vec![1], &[1]).unwrap()),
        Flags::empty()
    );
    assert_eq!(
        flags(Versioned::export_buffer(Box::<[u8]>::from([1]), &[]).unwrap()),
        Flags::empty()
    );
    assert_eq!(
        flags(Versioned::export_buffer(unique, &[1]).unwrap()),
        Flags::empty()
    );
    assert_eq!(
        flags(Versioned::export_buffer(&[1u8][..], &[1]).unwrap()),
        Flags::READ_ONLY
    );
    assert_eq!(
        flags(Versioned::export_buffer(IgnoreReadOnly(&[1u8]), &[1]).unwrap()),
        Flags::READ_ONLY
    );
    assert_eq!(
        flags(Versioned::export_buffer(Arc::<[u8]>::from([1]), &[1]).unwrap()),
        Flags::READ_ONLY
    );
    assert_eq!(
        flags(Versioned::export_buffer(Arc::new(vec![1u8]), &[1]).unwrap()),
        Flags::READ_ONLY
    );
    assert_refused!(Legacy::export_buffer(&[1u8], &[1]), LegacyReadOnly);

    let padded = || {
        Custom([1u8], |bytes| {
            Ok(
                RawView::from_bytes(bytes, Layout::row_major("int4_padded".parse()?, &[1])?)?
                    .into(),
            )
        })
    };
    assert_eq!(
        flags(Versioned::export(padded()).unwrap()),
        Flags::READ_ONLY | Flags::IS_SUBBYTE_TYPE_PADDED
    );
    assert_refused!(
        Legacy::export(IgnoreReadOnly(padded())),
        PaddedNeedsFlags { .. }
    );
}

#[test]
fn an_empty_export_has_null_data() {
    let managed = Versioned::export_buffer(Vec::<f32>::new(), &[0, 3]).unwrap();
    assert!(described(&managed).data.is_null());
    assert_eq!(
        Imported::try_from(managed).unwrap().as_slice::<f32>(),
        Ok(&[][..])
    );
}

#[test]
fn a_count_that_overflows_is_refused_unless_an_extent_is_zero() {
    const VAST: usize = isize::MAX as usize;
    let export = |shape| Versioned::export_buffer(Vec::<u8>::new(), shape);
    assert_refused!(export(&[1, VAST, VAST]), CountOverflow { axis: 1, .. });
    let empty = Imported::try_from(export(&[0, VAST, VAST]).unwrap()).unwrap();
    assert_eq!(empty.shape(), [0, VAST, VAST]);
}

#[test]
fn a_shared_owner_goes_through_the_legacy_abi_only_when_told_to() {
    let shared = || Custom([7u8], |bytes| Ok(View::from_slice(bytes, &[1])?.into()));
    assert_refused!(Legacy::export(shared()), LegacyReadOnly);
    let tensor = Imported::try_from(Legacy::export(IgnoreReadOnly(shared())).unwrap()).unwrap();
    assert_eq!(tensor.as_slice::<u8>(), Ok(&[7][..]));
    assert_eq!(tensor.version(), None);
}

#[test]
fn a_refusal_hands_the_buffer_back() {
    let counted = allocations(|| {
        let refused = Versioned::export_buffer(vec![1, 2, 3], &[2, 2]).unwrap_err();
        assert_eq!(
            refused.error().kind(),
            ErrorKind::CountMismatch {
                expected: 4,
                found: 3
            }
        );
        let refused = Versioned::export_buffer(refused.into_inner(), &[1; 9]).unwrap_err();
        assert_eq!(
            refused.error().kind(),
            ErrorKind::RankAboveCap { rank: 9, cap: 8 }
        );
        assert_eq!(refused.into_inner(), [1, 2, 3]);
    });
    assert_eq!(counted.1, 0);
}

#[test]
fn inline_and_over_aligned_data_is_viewed_at_its_final_address() {
    #[repr(align(512))]
    struct Inline([u16; 3]);
    let owner = || {
        Custom(Inline([1, 2, 3]), |inline| {
            Ok(View::from_slice(&inline.0, &[3])?.flip(0)?.into())
        })
    };
    let mut exporter = exporter();
    for managed in [
        Versioned::export(owner()).unwrap(),
        exporter.export(owner()).unwrap(),
    ] {
        assert_eq!(described(&managed).data.addr() % 512, 4);
        assert!(
            Imported::try_from(managed)
                .unwrap()
                .view::<u16>()
                .unwrap()
                .iter()
                .eq(&[3, 2, 1])
        );
    }
}

#[test]
fn a_device_handle_keeps_its_offset_apart() {
    let managed = Versioned::export(Custom((), |()| {
        // SAFETY: device memory is never read.
        let buffer = unsafe {
            RawView::from_raw_parts(
                0x10 as _,
                "opencl:2".parse()?,
                Layout::row_major(DType::F32, &[4])?,
            )
        }?;
        Ok(buffer.slice(0, 1.., 1)?.into())
    }));
    let tensor = described(managed.as_ref().unwrap());
    assert_eq!(
        (
            tensor.data.addr(),
            tensor.byte_offset,
            tensor.device.device_id
        ),
        (0x10, 4, 2)
    );
}

#[test]
fn an_owner_that_panics_is_not_leaked() {
    let token = Arc::new(());
    let owner = || Custom(token.clone(), |_| panic!("no offer"));
    assert!(catch_unwind(|| Versioned::export(owner())).is_err());
    assert_eq!(Arc::strong_count(&token), 1);

    let mut exporter = exporter();
    assert!(catch_unwind(AssertUnwindSafe(|| exporter.export(owner()))).is_err());
    drop(exporter);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn bools_come_back_valid() {
    struct Flagged([bool; 2], mpsc::Sender<[u8; 2]>);
    impl Drop for Flagged {
        fn drop(&mut self) {
            // SAFETY: every `bool` is a byte.
            self.1
                .send(unsafe { self.0.as_ptr().cast::<[u8; 2]>().read() })
                .unwrap();
        }
    }
    let (sender, seen) = mpsc::channel();
    let owner = || {
        Custom(Flagged([false; 2], sender.clone()), |it| {
            Ok(Offer::copied(ViewMut::from_slice(&mut it.0, &[2])?))
        })
    };
    let mut exporter = exporter();
    for managed in [
        Versioned::export(owner()).unwrap(),
        exporter.export(owner()).unwrap(),
    ] {
        let mut tensor = Imported::try_from(managed).unwrap();
        tensor.raw_view_mut().unwrap().into_bytes().unwrap()[1] = 77;
    }
    drop(exporter.reclaim());
    assert_eq!(seen.try_iter().collect::<Vec<_>>(), [[0, 1]; 2]);

    let gapped = Custom([false; 3], |flags| {
        Ok(ViewMut::from_slice(flags, &[3])?.slice(0, .., 2)?.into())
    });
    assert_refused!(Versioned::export(gapped), NotContiguous { .. });
}

#[test]
fn a_slot_is_reused_without_allocating() {
    let slot: &'static mut Slot<&'static mut [i8], DLManagedTensor> = forever(Slot::new());
    let mut exporter = slot.claim();
    let buffer: &'static mut [i8] = forever([0; 4]);
    let counted = allocations(move || {
        let mut buffer = buffer;
        for round in 1..=3 {
            buffer = exporter
                .export_buffer(buffer, &[5])
                .unwrap_err()
                .into_inner();
            let mut tensor =
                Imported::try_from(exporter.export_buffer(buffer, &[2, 2]).unwrap()).unwrap();
            // SAFETY: the exporter cannot reach the buffer until the deleter runs.
            unsafe { tensor.assume_exclusive() };
            *tensor.view_mut().unwrap().get_mut(&[1, 0]).unwrap() = round;
            assert!(exporter.is_lent() && exporter.reclaim().is_none());
            drop(tensor);
            assert_eq!(
                exporter
                    .export_buffer(&mut [], &[0])
                    .unwrap_err()
                    .error()
                    .kind(),
                ErrorKind::SlotBusy
            );
            buffer = exporter.reclaim().unwrap();
            assert_eq!(
                (&*buffer, exporter.reclaim()),
                (&[0, 0, round, 0][..], None)
            );
        }
    });
    assert_eq!(counted, (0, 0));
}

#[test]
fn a_slots_tensor_outlives_its_handle() {
    let elements = Arc::<[u8]>::from([1, 2]);
    let managed = exporter().export_buffer(elements.clone(), &[2]).unwrap();
    assert_eq!(Arc::strong_count(&elements), 2);
    let read = std::thread::spawn(|| {
        Imported::try_from(managed)
            .unwrap()
            .as_slice::<u8>()
            .unwrap()
            .to_vec()
    });
    assert_eq!(read.join().unwrap(), [1, 2]);
}
