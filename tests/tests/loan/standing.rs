//! Weights that are lent once, and the calls that name parts of them.

use dlport::loan::{Status, Ticket};
use dlport::{Error, ErrorKind};

use crate::rig::{MESSAGE_LEN, Rig, bytes, kind};

fn stand(rig: &mut Rig) -> (Ticket, Vec<u8>) {
    let (weights, mut out) = (rig.carve(&Vec::from_iter(0..32)), [0; 80]);
    let (ticket, message) = rig.lender.stand(&mut out, weights).unwrap();
    (ticket, message.to_vec())
}

/// Makes a call that names the 4 bytes at `offset`.
fn name_part(rig: &mut Rig, weights: Ticket, offset: isize) -> Result<(Ticket, Vec<u8>), Error> {
    let mut out = [0; MESSAGE_LEN];
    let mut draft = rig.lender.call(&mut out, b"")?;
    draft.part(weights, &bytes(4).with_byte_offset(offset)?, None)?;
    let (ticket, message) = draft.finish();
    Ok((ticket, message.to_vec()))
}

#[test]
fn parts_are_checked_and_read_only() {
    let mut rig = Rig::new();
    let (weights, message) = stand(&mut rig);
    assert!(rig.borrower.receive(&message).unwrap().is_none());
    for offset in 0..=28 {
        let (ticket, message) = name_part(&mut rig, weights, offset.into()).unwrap();
        let mut part = rig.deliver(&message).take().unwrap();
        assert!(
            part.view::<u8>()
                .unwrap()
                .iter()
                .copied()
                .eq(offset..offset + 4)
        );
        assert_eq!(kind(part.raw_view_mut()), ErrorKind::ReadOnly);
        drop(part);
        assert_eq!(rig.home(ticket).count(), 0);
    }
    let outside = ErrorKind::OutOfBuffer {
        start: 29,
        end: 33,
        len: 32,
    };
    assert_eq!(kind(name_part(&mut rig, weights, 29)), outside);

    // The borrower makes the same check, and does not rest on the lender's.
    let (_, mut message) = name_part(&mut rig, weights, 28).unwrap();
    message[40 + 20] = 29;
    assert_eq!(kind(rig.deliver(&message).take()), outside);
}

#[test]
fn a_recall_waits_for_the_parts_in_use() {
    let mut rig = Rig::new();
    let (weights, message) = stand(&mut rig);
    rig.borrower.receive(&message).unwrap();
    rig.lender.sync();
    assert!(rig.is_out(weights));

    let (call, message) = name_part(&mut rig, weights, 0).unwrap();
    let part = rig.deliver(&message).take().unwrap();
    let (overtaken, late) = name_part(&mut rig, weights, 4).unwrap();
    assert_eq!(
        kind(rig.lender.recall(call)),
        ErrorKind::NotStanding { slot: 1 }
    );
    rig.lender.recall(weights).unwrap();
    let ended = ErrorKind::NotStanding { slot: 0 };
    assert_eq!(kind(name_part(&mut rig, weights, 0)), ended);
    assert!(rig.is_out(weights));
    assert_eq!(kind(rig.borrower.receive(&late)), ended);
    assert_eq!(rig.home(overtaken).status(), ended.into());

    drop(part);
    let mut returned = rig.home(weights);
    assert_eq!(returned.status(), Status::OK);
    assert_eq!(returned.next().unwrap().len(), 32);
}

#[test]
fn a_part_never_lands_in_a_later_loan_of_the_same_slot() {
    let mut rig = Rig::new();
    let (old, message) = stand(&mut rig);
    rig.borrower.receive(&message).unwrap();
    let (_, late) = name_part(&mut rig, old, 0).unwrap();
    rig.lender.recall(old).unwrap();
    drop(rig.home(old));
    let (_, message) = stand(&mut rig);
    rig.borrower.receive(&message).unwrap();
    assert_eq!(
        kind(rig.borrower.receive(&late)),
        ErrorKind::NotStanding { slot: 0 }
    );
}

#[test]
fn an_ordinary_call_has_no_parts() {
    let mut rig = Rig::new();
    let (call, _) = rig.lend(&[0; 4]);
    assert_eq!(
        kind(name_part(&mut rig, call, 0)),
        ErrorKind::NotStanding { slot: 0 }
    );
}

#[test]
fn a_lost_stand_or_recall_is_mended_by_a_sync() {
    let mut rig = Rig::new();
    let (weights, _lost) = stand(&mut rig);
    rig.lender.sync();
    assert_eq!(rig.home(weights).status(), ErrorKind::CallLost.into());

    let (weights, message) = stand(&mut rig);
    rig.borrower.receive(&message).unwrap();
    rig.lender.recall(weights).unwrap();
    let _lost = rig.lender.poll().unwrap();
    assert!(rig.is_out(weights));
    rig.lender.sync();
    assert_eq!(rig.home(weights).status(), Status::OK);
}

#[test]
fn a_stand_is_one_read_only_block_and_no_note() {
    // No record, two records, a note, and each other place.
    for (at, byte) in [(3, 0), (3, 2), (36, 1), (40, 1), (40, 2), (40, 3)] {
        let mut rig = Rig::new();
        let (weights, mut message) = stand(&mut rig);
        // Room for a second record or an inline block, so that nothing is merely cut short.
        message.extend_from_within(40..);
        (message[4], message[at]) = (120, byte);
        assert_eq!(
            kind(rig.borrower.receive(&message)),
            ErrorKind::MalformedStand
        );
        assert_eq!(rig.home(weights).status(), Status::new(133, 0));
    }
}
