//! What a later version may add to a message without a new version number.

use dlport::ErrorKind;
use dlport::loan::Status;

use crate::rig::{MESSAGE_LEN, Rig, bytes, kind};

/// The message with a field after its last, and the bytes at `unused` filled in.
fn grown(message: &[u8], unused: impl IntoIterator<Item = usize>) -> Vec<u8> {
    let mut grown = [message, &[0xAB; 8]].concat();
    let len = u32::try_from(grown.len()).unwrap();
    grown[4..8].copy_from_slice(&len.to_le_bytes());
    for at in unused {
        assert_eq!(grown[at], 0, "byte {at} is sent as zero");
        grown[at] = 0xAB;
    }
    grown
}

#[test]
fn new_fields_are_ignored_in_every_message_of_a_loan() {
    const COUNT: usize = 3;
    let (mut rig, mut out) = (Rig::new(), [0; MESSAGE_LEN]);
    let weights = rig.carve(&[5]);
    let (standing, stand) = rig.lender.stand(&mut out, weights).unwrap();
    assert!(rig.borrower.receive(&grown(stand, [])).unwrap().is_none());

    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    draft.part(standing, &bytes(1), None).unwrap();
    let (ticket, message) = draft.finish();
    // A part has no size, and this one no quantisation.
    let mut call = rig.deliver(&grown(message, (56..60).chain(64..72)));
    let part = call.take().unwrap();
    assert_eq!(part.as_slice::<u8>().unwrap(), [5]);
    assert_eq!(part.quantisation(), None);
    drop(part);
    let unheard_of = Status::new(i32::MAX, 1);
    call.reply(unheard_of);
    let _lost = rig.borrower.poll().unwrap().unwrap();

    rig.lender.recall(standing).unwrap();
    rig.lender.sync();
    let _hello = rig.lender.poll().unwrap();
    while let Some(query) = rig.lender.poll() {
        let query = grown(&query, (36..40).chain([COUNT]));
        assert!(rig.borrower.receive(&query).unwrap().is_none());
    }
    while let Some(reply) = rig.borrower.poll().unwrap() {
        let reply = grown(&reply, (44..48).chain([COUNT]));
        assert!(rig.lender.receive(&reply).unwrap().is_some());
    }
    assert_eq!(rig.home(ticket).status(), unheard_of);
    assert_eq!(rig.home(standing).status(), Status::OK);
}

#[test]
fn a_new_dtype_refuses_only_its_tensor() {
    let mut rig = Rig::new();
    let (ticket, mut message) = rig.lend(&[1]);
    message[44] = 200;
    let mut call = rig.deliver(&message);
    assert_eq!(kind(call.take()), ErrorKind::UnknownDType { code: 200 });
    call.reply(Status::OK);
    assert_eq!(rig.home(ticket).status(), Status::OK);
}
