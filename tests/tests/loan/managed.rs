//! A borrowed tensor as a managed DLPack tensor.

use dlport::loan::{Borrowed, Status};
use dlport::{ErrorKind, Flags, Imported, Slot, Versioned};
use dlport_tests::forever;

use crate::rig::{MESSAGE_LEN, Rig, bytes};

#[test]
fn the_deleter_marks_the_tensor_for_release_and_frees_its_slot() {
    let mut rig = Rig::new();
    let mut exporter = forever(Slot::<Borrowed<'static>>::new()).claim();
    let mut borrow = |rig: &mut Rig, value| {
        let (ticket, message) = rig.lend(&[value]);
        let mut call = rig.deliver(&message);
        let tensor = call.take_shared().unwrap();
        call.reply(Status::OK);
        (ticket, tensor.into_managed(&mut exporter))
    };
    for value in [1, 2] {
        let (ticket, managed) = borrow(&mut rig, value);
        let pointer = managed.unwrap().into_raw();
        let (waiting, refused) = borrow(&mut rig, 0);
        let refused = refused.unwrap_err();
        assert_eq!(refused.error().kind(), ErrorKind::SlotBusy);
        assert!(rig.is_out(ticket) && rig.is_out(waiting));

        // SAFETY: this is what a C consumer does with a live writable export of one byte.
        unsafe {
            assert_eq!((*pointer).flags, 0);
            let tensor = &(*pointer).dl_tensor;
            *tensor.data.cast::<u8>().add(tensor.byte_offset as usize) *= 10;
            (*pointer).deleter.unwrap()(pointer);
        }
        assert_eq!(*rig.home(ticket).next().unwrap(), [value * 10]);
        drop(refused);
        drop(rig.home(waiting));
    }
    assert!(exporter.reclaim().is_none());
}

#[test]
fn a_read_only_loan_goes_out_read_only_on_the_heap() {
    let mut rig = Rig::new();
    let (input, mut out) = (rig.carve(&[4, 5]), [0; MESSAGE_LEN]);
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    draft.read(input, &bytes(2), None).unwrap();
    let (ticket, message) = draft.finish();
    let tensor = rig.deliver(message).take_shared().unwrap();

    let pointer = Versioned::export(tensor).unwrap().into_raw();
    // SAFETY: the pointer is a live export, and nothing else will delete it.
    let imported = unsafe { Imported::from_raw(pointer) }.unwrap();
    assert_eq!(imported.flags(), Flags::READ_ONLY);
    assert_eq!(imported.as_slice::<u8>().unwrap(), [4, 5]);
    assert!(rig.is_out(ticket));
    drop(imported);
    assert_eq!(rig.home(ticket).count(), 1);
}
