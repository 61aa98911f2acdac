//! Safe code that tries to break an invariant which `unsafe` code leans on.

use std::{
    cell::Cell,
    mem,
    ops::{Bound, RangeBounds},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
};

use dlport::abi::DLManagedTensorVersioned;
use dlport::{
    DType, DTypeCode, Element, Error, Export, Imported, Layout, MAX_RANK, Offer, RawView, Slot,
    Versioned, View, ViewMut, capped,
};
use dlport_tests::forever;

use crate::assert_refused;

#[test]
fn a_range_that_changes_its_answer_is_asked_once() {
    struct Growing(Cell<usize>);
    impl RangeBounds<usize> for Growing {
        fn start_bound(&self) -> Bound<&usize> {
            Bound::Unbounded
        }
        fn end_bound(&self) -> Bound<&usize> {
            Bound::Excluded(&[2, 1000][self.0.replace(1)])
        }
    }
    let view = View::from_slice(&[1u8, 2, 3], &[3]).unwrap();
    let part = view.slice(0, Growing(Cell::new(0)), 1).unwrap();
    assert_eq!(part.as_slice(), Ok(&[1, 2][..]));
}

/// Offers one more of its elements each time that it is asked.
struct Growing([u16; 4], usize);

impl Export for Growing {
    fn offer(&mut self) -> Result<Offer<'_>, Error> {
        self.1 += 1;
        Ok(View::from_slice(&self.0[..self.1], &[self.1])?.into())
    }
}

#[test]
fn an_owner_that_changes_its_answer_is_asked_once() {
    let mut exporter = forever(Slot::<_>::new()).claim();
    for managed in [
        Versioned::export(Growing([7; 4], 0)).unwrap(),
        exporter.export(Growing([7; 4], 0)).unwrap(),
    ] {
        let tensor = Imported::try_from(managed).unwrap();
        assert_eq!(tensor.as_slice::<u16>(), Ok(&[7][..]));
    }
    assert_eq!(exporter.reclaim().unwrap().1, 1);
}

#[test]
fn a_forgotten_tensor_keeps_its_slot_and_its_owner() {
    let mut exporter = forever(Slot::<_>::new()).claim();
    mem::forget(exporter.export(Growing([7; 4], 0)).unwrap());
    assert!(exporter.reclaim().is_none());
    assert_refused!(exporter.export(Growing([8; 4], 0)), SlotBusy);
}

#[test]
fn an_owner_whose_drop_panics_is_dropped_once() {
    struct Bomb(#[allow(dead_code, reason = "it counts the drops")] Arc<()>);
    impl Export for Bomb {
        fn offer(&mut self) -> Result<Offer<'_>, Error> {
            Ok(View::from_slice(&[0u8], &[1])?.into())
        }
    }
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("the drop fails");
        }
    }
    let token = Arc::new(());
    let mut exporter = forever(Slot::<_>::new()).claim();
    drop(exporter.export(Bomb(token.clone())).unwrap());
    assert!(catch_unwind(AssertUnwindSafe(|| drop(exporter.reclaim()))).is_err());
    drop(exporter);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn bools_written_on_another_thread_come_back_valid() {
    let mut exporter = forever(Slot::<_>::new()).claim();
    let managed = exporter.export_buffer(vec![[false; 2]; 2], &[2]).unwrap();
    let consumer = thread::spawn(|| {
        let mut tensor = Imported::try_from(managed).unwrap();
        // SAFETY: the exporter cannot reach the buffer until the deleter runs.
        unsafe { tensor.assume_exclusive() };
        tensor.raw_view_mut().unwrap().into_bytes().unwrap()[3] = 200;
    });
    // Only the slot's flag orders the consumer's write before the read below.
    let flags = loop {
        match exporter.reclaim() {
            Some(flags) => break flags,
            None => thread::yield_now(),
        }
    };
    let bytes = View::from_slice(&flags, &[2]).unwrap().untyped().as_bytes();
    assert_eq!(bytes, Ok(&[0, 0, 0, 1][..]));
    consumer.join().unwrap();
}

#[test]
fn an_over_aligned_element_is_never_viewed_off_its_alignment() {
    #[derive(Clone, Copy)]
    #[repr(C, align(64))]
    struct Line([u8; 64]);
    // SAFETY: 64 bytes, of which every value is valid.
    unsafe impl Element for Line {
        const DTYPE: DType = match DType::new(DTypeCode::UInt, 8, 64) {
            Ok(dtype) => dtype,
            Err(_) => panic!("not a dtype"),
        };
    }
    let lines = [Line([1; 64]), Line([2; 64])];
    let bytes = View::from_slice(&lines, &[2]).unwrap().untyped();
    let at = |offset| {
        let layout = Layout::row_major(Line::DTYPE, &[1])?.with_byte_offset(offset)?;
        RawView::from_bytes(bytes.as_bytes()?, layout)?.typed::<Line>()
    };
    assert_refused!(at(32), Misaligned { align: 64, .. });
    assert_eq!(at(64).unwrap().get(&[0]).unwrap().0, [2; 64]);
}

/// Exports, imports, lends, walks and copies `elements`, with the axes reversed.
fn round_trip<const N: usize>(elements: &'static [u8], shape: &[usize]) -> Vec<u8> {
    let mut exporter = forever(capped::Slot::<_, DLManagedTensorVersioned, N>::new()).claim();
    let managed = exporter.export_buffer(elements, shape).unwrap();
    let again = Versioned::export(capped::Imported::<N>::try_from(managed).unwrap()).unwrap();
    let tensor = capped::Imported::<N>::try_from(again).unwrap();
    let order: Vec<_> = (0..N).rev().collect();
    let source = tensor.view::<u8>().unwrap().permute(&order).unwrap();
    assert_eq!(source.with_dl_tensor(|lent| lent.ndim), Ok(N as i32));

    let mut copy = vec![0; elements.len()];
    let mut target = capped::ViewMut::<_, N>::from_slice(&mut copy, source.shape()).unwrap();
    target.copy_from(&source).unwrap();
    assert!(source.iter().eq(&copy));
    copy
}

#[test]
fn the_least_and_greatest_rank_caps_work_when_full() {
    assert_eq!(round_trip::<0>(&[9], &[]), [9]);
    let mut shape = [1; MAX_RANK];
    (shape[0], shape[MAX_RANK - 1]) = (2, 3);
    assert_eq!(
        round_trip::<MAX_RANK>(&[1, 2, 3, 4, 5, 6], &shape),
        [1, 4, 2, 5, 3, 6]
    );
}

#[test]
fn no_operation_gives_an_empty_view_an_element() {
    let wild = Layout::new(DType::U8, &[0, 1, 5], &[i64::MAX, i64::MIN, i64::MAX]).unwrap();
    let wild = wild.with_byte_offset(isize::MAX).unwrap();
    let view = View::<u8>::new(&[], wild.clone()).unwrap();
    assert_refused!(view.select(0, 0), IndexOutOfBounds { .. });
    assert_refused!(view.squeeze(0), ExtentMismatch { .. });
    assert_refused!(view.broadcast(&[1, 1, 5]), ExtentMismatch { .. });
    assert_refused!(view.reshape(&[]), CountMismatch { .. });
    let part = view.flip(2).unwrap().select(2, 4).unwrap();
    assert_eq!((part.iter().next(), part.as_slice()), (None, Ok(&[][..])));
    let mut target = ViewMut::<u8>::new(&mut [], wild).unwrap();
    assert_eq!(target.copy_from(&view), Ok(()));
}
