//! A borrowed tensor as a managed DLPack tensor.

use dlport::{Flags, Imported, Versioned};

use crate::rig::{MESSAGE_LEN, Rig, bytes};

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
