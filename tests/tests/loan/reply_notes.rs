//! The opaque bytes that a reply carries back.

use dlport::ErrorKind;
use dlport::loan::{Message, Status};

use crate::rig::{Rig, kind};

#[test]
fn a_note_of_any_length_arrives_even_after_a_lost_reply() {
    let mut rig = Rig::new();
    let bytes = Vec::from_iter(1..=Message::MAX_NOTE_LEN as u8);
    for len in (0..=bytes.len()).rev() {
        let (ticket, message) = rig.lend(&[1]);
        let mut responder = rig.deliver(&message).into_responder();
        responder.set_reply_note(&bytes[..len]).unwrap();
        responder.reply(Status::OK);
        let lost = rig.borrower.poll().unwrap().unwrap();
        assert_eq!(lost.len(), 56 + len.next_multiple_of(8));
        assert!(lost[56 + len..].iter().all(|&padding| padding == 0));
        rig.lender.sync();
        let mut returned = rig.home(ticket);
        assert_eq!(returned.note(), &bytes[..len]);
        rig.lender.free(returned.next().unwrap()).unwrap();
    }
}

#[test]
fn a_note_never_passes_to_the_next_call_in_its_slot() {
    let mut rig = Rig::new();
    let (ticket, message) = rig.lend(&[1]);
    rig.deliver(&message).set_reply_note(b"first").unwrap();
    assert_eq!(rig.home(ticket).note(), b"first");
    let (ticket, message) = rig.lend(&[1]);
    rig.deliver(&message).reply(Status::OK);
    assert_eq!(rig.home(ticket).note(), b"");
}

#[test]
fn both_ends_refuse_a_note_that_is_too_long() {
    let mut rig = Rig::new();
    let too_long = ErrorKind::MessageTooLong { limit: 88 };
    let (ticket, message) = rig.lend(&[1]);
    let mut call = rig.deliver(&message);
    call.set_reply_note(&[7; 32]).unwrap();
    assert_eq!(kind(call.set_reply_note(&[8; 33])), too_long);
    call.reply(Status::OK);

    let reply = rig.borrower.poll().unwrap().unwrap();
    let mut longer = [&reply[..], &[0; 8]].concat();
    (longer[4], longer[36]) = (96, 33);
    assert_eq!(kind(rig.lender.receive(&longer)), too_long);
    // With the note as it was, the extra bytes are a later version's, and are ignored.
    longer[36] = 32;
    assert_eq!(rig.lender.receive(&longer), Ok(Some(ticket)));
    assert_eq!(rig.home(ticket).note(), [7; 32]);
}
