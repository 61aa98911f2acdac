//! A user's hook or buffer that panics inside an endpoint.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{cell::Cell, ptr::NonNull};

use dlport::ErrorKind;
use dlport::loan::{Cache, Lend, Status};
use dlport_tests::forever;

use crate::rig::{MESSAGE_LEN, Rig, bytes};

#[derive(Default)]
struct Watch {
    panics_once: Cell<bool>,
    is_dropped: Cell<bool>,
}

/// Hooks that stand for the owner of their memory too.
struct Watched(&'static Watch);

impl Watched {
    fn hook(&self) -> Result<(), i32> {
        assert!(!self.0.panics_once.take(), "the hook breaks");
        Ok(())
    }
}

impl Cache for Watched {
    fn line_size(&self) -> usize {
        1
    }

    unsafe fn clean(&mut self, _: NonNull<u8>, _: usize) -> Result<(), i32> {
        self.hook()
    }

    unsafe fn invalidate(&mut self, _: NonNull<u8>, _: usize) -> Result<(), i32> {
        self.hook()
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.0.is_dropped.set(true);
    }
}

/// A rig, and the watches on its lender's and its borrower's region.
fn watched<B: Lend>() -> (Rig<Watched, B>, &'static Watch, &'static Watch) {
    let [lenders, borrowers] = &*forever(<[Watch; 2]>::default());
    let rig = Rig::with(Watched(lenders), Watched(borrowers));
    (rig, lenders, borrowers)
}

#[track_caller]
fn assert_panics<R>(action: impl FnOnce() -> R) {
    assert!(catch_unwind(AssertUnwindSafe(action)).is_err());
}

#[test]
fn a_hook_that_panics_in_a_borrowers_drop_frees_no_held_memory() {
    let (mut rig, _, region) = watched();
    let [(_, let_go), (_, kept)] = [1, 2].map(|byte| rig.lend(&[byte]));
    drop(rig.deliver(&let_go));
    let tensor = rig.deliver(&kept).take().unwrap();
    region.panics_once.set(true);
    assert_panics(|| drop(rig.borrower));
    assert!(!region.is_dropped.get());
    assert_eq!(tensor.as_slice::<u8>().unwrap(), [2]);
}

#[test]
fn a_hook_that_panics_in_a_lenders_drop_frees_no_carved_memory() {
    let (mut rig, region, _) = watched();
    let (kept, (_, message)) = (rig.carve(&[2]), rig.lend(&[1]));
    drop(rig.deliver(&message));
    rig.pump();
    region.panics_once.set(true);
    assert_panics(|| drop(rig.lender));
    assert!(!region.is_dropped.get());
    assert_eq!(*kept, [2]);
}

#[test]
fn a_buffer_that_panics_in_a_lenders_drop_frees_no_lent_memory() {
    struct Brittle(NonNull<u8>);

    // SAFETY: the memory is never freed, and nothing on the lender's side touches it.
    unsafe impl Lend for Brittle {
        fn memory(&self) -> NonNull<[u8]> {
            NonNull::slice_from_raw_parts(self.0, 1)
        }

        fn is_exclusive(&mut self) -> bool {
            false
        }
    }

    impl Drop for Brittle {
        fn drop(&mut self) {
            panic!("the buffer breaks");
        }
    }

    let (mut rig, region, _) = watched();
    let [home, _lent] = [(); 2].map(|()| {
        let mut out = [0; MESSAGE_LEN];
        let mut draft = rig.lender.call(&mut out, b"").unwrap();
        draft.read(Brittle(rig.memory), &bytes(1), None).unwrap();
        let (_, message) = draft.finish();
        rig.deliver(message)
    });
    drop(home);
    rig.pump();
    assert_panics(|| drop(rig.lender));
    assert!(!region.is_dropped.get());
}

#[test]
fn a_hook_that_panics_in_receive_poll_or_take_loses_no_buffer() {
    let (mut rig, lenders, borrowers) = watched();
    let (ticket, message) = rig.lend(&[1]);
    borrowers.panics_once.set(true);
    assert_panics(|| rig.borrower.receive(&message));
    let mut returned = rig.home(ticket);
    assert_eq!(returned.status(), ErrorKind::CallLost.into());
    assert_eq!(*returned.next().unwrap(), [1]);

    let (ticket, message) = rig.lend(&[2]);
    rig.deliver(&message).reply(Status::OK);
    borrowers.panics_once.set(true);
    assert_panics(|| rig.borrower.poll());
    rig.pump();
    lenders.panics_once.set(true);
    assert_panics(|| rig.lender.take(ticket));
    let mut returned = rig.home(ticket);
    assert_eq!(returned.status(), Status::OK);
    assert_eq!(*returned.next().unwrap(), [2]);
}
