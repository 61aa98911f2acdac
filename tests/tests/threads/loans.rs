//! Borrowed tensors and responders that end on other threads while the borrower polls.

use dlport::loan::{Status, Ticket};
use dlport::{Slot, Versioned};
use dlport_tests::forever;

use crate::rig::Rig;
use crate::{ROUNDS, Workers, consume, increment, wait};

/// Waits for a call of one tensor, frees its buffer and gives its status and bytes.
fn home(rig: &mut Rig, ticket: Ticket) -> (Status, Vec<u8>) {
    let mut returned = wait(|| {
        rig.pump();
        rig.lender.take(ticket).unwrap()
    });
    let buffer = returned.next().unwrap();
    let bytes = buffer.to_vec();
    rig.lender.free(buffer).unwrap();
    (returned.status(), bytes)
}

#[test]
fn a_tensor_and_its_responder_end_on_two_threads() {
    let mut rig = Rig::new();
    let mut workers = Workers::default();
    for round in 0..ROUNDS {
        let (ticket, message) = rig.lend(&[round; 6]);
        let mut call = rig.deliver(&message);
        let (mut tensor, responder) = (call.take_shared().unwrap(), call.into_responder());
        let status = Status::new(round.into(), i64::MAX - i64::from(round));
        workers.spawn(move || increment(tensor.as_mut_slice().unwrap()));
        workers.spawn(move || responder.reply(status));
        assert_eq!(home(&mut rig, ticket), (status, vec![round + 1; 6]));
    }
    workers.join();
}

#[test]
fn a_deleter_on_another_thread_returns_the_loan() {
    let (mut rig, mut exporter) = (Rig::new(), forever(Slot::new()).claim());
    let mut workers = Workers::default();
    for round in 0..ROUNDS {
        let (ticket, message) = rig.lend(&[round; 6]);
        let mut call = rig.deliver(&message);
        let tensor = call.take_shared().unwrap();
        call.reply(Status::OK);
        let managed = match round % 2 {
            0 => tensor.into_managed(&mut exporter),
            _ => Versioned::export(tensor),
        };
        workers.spawn(|| consume(managed.unwrap()));
        assert_eq!(home(&mut rig, ticket), (Status::OK, vec![round + 1; 6]));
    }
    workers.join();
}
