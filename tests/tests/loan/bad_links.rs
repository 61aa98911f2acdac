//! Lost, repeated, late and unknown messages.

use dlport::ErrorKind;
use dlport::loan::{Status, Table};
use dlport_tests::forever;

use crate::rig::{self, Borrower, LINK, Lender, MESSAGE_LEN, Rig, kind};

#[test]
fn a_call_is_accepted_at_most_once() {
    let mut rig = Rig::new();
    let repeated = ErrorKind::StaleMessage { sequence: 1 };
    let (ticket, message) = rig.lend(&[1]);
    let call = rig.deliver(&message);
    assert_eq!(kind(rig.borrower.receive(&message)), repeated);
    call.reply(Status::OK);
    assert_eq!(rig.home(ticket).status(), Status::OK);
    assert_eq!(kind(rig.borrower.receive(&message)), repeated);
    rig.assert_works();
    assert_eq!(kind(rig.borrower.receive(&message)), repeated);
    assert_eq!(rig.borrower.poll(), Ok(None));
}

#[test]
fn a_sync_brings_a_lost_call_home_and_bars_it() {
    let mut rig = Rig::new();
    let (ticket, late) = rig.lend(&[1]);
    assert!(rig.is_out(ticket));
    rig.lender.sync();
    let mut returned = rig.home(ticket);
    assert_eq!(returned.status(), Status::new(127, 0));
    assert_eq!(*returned.next().unwrap(), [1]);
    assert_eq!(
        kind(rig.borrower.receive(&late)),
        ErrorKind::StaleMessage { sequence: 1 }
    );
    rig.assert_works();
}

#[test]
fn a_sync_repeats_a_lost_reply_and_leaves_work_alone() {
    let mut rig = Rig::new();
    let (ticket, message) = rig.lend(&[1]);
    let call = rig.deliver(&message);
    rig.lender.sync();
    assert!(rig.is_out(ticket));
    call.reply(Status::new(-3, 99));
    let _lost = rig.borrower.poll().unwrap().unwrap();
    assert!(rig.is_out(ticket));
    rig.lender.sync();
    assert_eq!(rig.home(ticket).status(), Status::new(-3, 99));
}

#[test]
fn a_late_reply_does_not_end_the_next_call_in_its_slot() {
    let mut rig = Rig::new();
    let (first, message) = rig.lend(&[1]);
    drop(rig.deliver(&message));
    let reply = rig.borrower.poll().unwrap().unwrap();
    assert_eq!(rig.lender.receive(&reply), Ok(Some(first)));
    let repeated = ErrorKind::StaleMessage { sequence: 1 };
    assert_eq!(kind(rig.lender.receive(&reply)), repeated);
    drop(rig.home(first));

    let (second, message) = rig.lend(&[2]);
    let _held = rig.deliver(&message);
    assert_eq!(kind(rig.lender.receive(&reply)), repeated);
    assert!(rig.is_out(second));
}

#[test]
fn unknown_and_misdirected_messages_change_nothing() {
    let mut rig = Rig::new();
    let (ticket, message) = rig.lend(&[1]);
    assert_eq!(
        kind(rig.lender.receive(&message)),
        ErrorKind::UnexpectedMessage { kind: 2 }
    );
    for (at, byte, expected) in [
        (0, 2, ErrorKind::ProtocolVersion { version: 2 }),
        (1, 6, ErrorKind::UnexpectedMessage { kind: 6 }),
        (1, 0x82, ErrorKind::UnexpectedMessage { kind: 0x82 }),
        (2, 4, ErrorKind::UnknownSlot { slot: 4 }),
        (4, 81, ErrorKind::Truncated { left: 80 }),
        (32, 9, ErrorKind::ForeignLink { link: 9 }),
        (24, 2, ErrorKind::StaleMessage { sequence: 2 }),
    ] {
        let mut changed = message.clone();
        changed[at] = byte;
        assert_eq!(kind(rig.borrower.receive(&changed)), expected);
        assert_eq!(rig.borrower.poll(), Ok(None));
    }
    let padded = [&message[..], &[0xFF; 9]].concat();
    rig.deliver(&padded).reply(Status::OK);
    assert_eq!(rig.home(ticket).status(), Status::OK);
}

#[test]
fn a_refused_call_is_answered_with_its_cause() {
    const RECORD: usize = 40;
    for (at, byte, expected) in [
        (3, 5, ErrorKind::TooManyTensors { limit: 4 }),
        (3, 2, ErrorKind::Truncated { left: 0 }),
        (RECORD, 0x21, ErrorKind::RecordFlags { flags: 0x21 }),
        (RECORD + 2, 8, ErrorKind::UnknownRegion { id: 8 }),
        (
            RECORD + 9,
            0x10,
            ErrorKind::OutsideRegion { offset: 0x1000 },
        ),
        (RECORD + 12, 1, ErrorKind::OutsideRegion { offset: 1 << 32 }),
        (RECORD + 17, 0x10, ErrorKind::OutsideRegion { offset: 0 }),
    ] {
        let mut rig = Rig::new();
        let (ticket, mut message) = rig.lend(&[1]);
        message[at] = byte;
        assert_eq!(kind(rig.borrower.receive(&message)), expected);
        let mut returned = rig.home(ticket);
        assert_eq!(returned.status(), expected.into());
        rig.lender.free(returned.next().unwrap()).unwrap();
        rig.assert_works();
    }
}

#[test]
fn elements_of_the_other_byte_order_are_refused() {
    let mut rig = Rig::new();
    let (_, mut message) = rig.lend(&[0; 2]);
    // One uint16, in the order that this machine does not use.
    (message[45], message[72]) = (16, 1);
    message[40] |= if cfg!(target_endian = "little") {
        0x10
    } else {
        0
    };
    assert_eq!(
        kind(rig.deliver(&message).take()),
        ErrorKind::ByteOrder { bits: 16 }
    );
}

#[test]
fn another_links_messages_and_tickets_are_refused() {
    // The two links differ only in their ids: epochs, slots and sequences are the same.
    let mut ours = Rig::new();
    let table = forever(Table::new());
    let mut borrower: Borrower = Borrower::new(LINK + 1, rig::epoch(20), MESSAGE_LEN, table);
    let mut lender: Lender = Lender::new(LINK + 1, rig::epoch(10));
    borrower.receive(&lender.poll().unwrap()).unwrap();
    lender.receive(&borrower.poll().unwrap().unwrap()).unwrap();
    let mut out = [0; MESSAGE_LEN];
    let (theirs, call) = lender.call(&mut out, b"").unwrap().finish();
    drop(borrower.receive(call).unwrap());
    let reply = borrower.poll().unwrap().unwrap();

    let foreign = ErrorKind::ForeignLink { link: LINK + 1 };
    assert_eq!(kind(ours.borrower.receive(call)), foreign);
    let (ticket, message) = ours.lend(&[1]);
    let _held = ours.deliver(&message);
    assert_eq!(kind(ours.lender.receive(&reply)), foreign);
    assert!(ours.is_out(ticket));
    assert_eq!(
        kind(ours.lender.take(theirs)),
        ErrorKind::UnknownTicket { serial: 1 }
    );
}

#[test]
fn a_welcome_without_an_epoch_gets_no_answer() {
    let mut rig = Rig::new();
    rig.lender.sync();
    rig.borrower.receive(&rig.lender.poll().unwrap()).unwrap();
    let mut welcome = rig.borrower.poll().unwrap().unwrap().to_vec();
    welcome[16..24].fill(0);
    let stale = ErrorKind::StaleEpoch { epoch: 0 };
    assert_eq!(kind(rig.lender.receive(&welcome)), stale);
    assert_eq!(rig.lender.poll(), None);
}
