//! Calls and tensors end on other threads while the borrower polls.

use dlport::loan::{Borrowed, Owning, Status};
use dlport::{ErrorKind, Slot};
use loom::thread;
use loom_atomic::model;

use crate::link::{Lender, Link, MESSAGE_LEN, one_byte};
use crate::memory::{Allocation, Memory};
use crate::slots::consume;
use crate::{Outcomes, fresh_static, wait};

/// Both halves of its value differ from those of an unanswered call.
const ANSWER: Status = Status::new(7, 0x1_0000_0002);

/// Adds one to the tensor, and lets it go.
pub fn increment(memory: Memory, mut tensor: Borrowed<'_>) {
    let byte = tensor.as_mut_slice().unwrap();
    memory.write(byte, memory.read(byte) + 1);
}

#[test]
fn two_tensors_and_the_responder_end_on_three_threads() {
    model(|| {
        let mut link = Link::new();
        let (memory, (ticket, mut call)) = (link.memory, link.call(&[10, 20]));
        for _ in 0..2 {
            let tensor = call.take_shared().unwrap();
            thread::spawn(move || increment(memory, tensor));
        }
        let responder = call.into_responder();
        thread::spawn(move || responder.reply(ANSWER));
        assert_eq!(link.home(ticket), (ANSWER, vec![], vec![11, 21]));
    });
}

#[test]
fn the_reply_carries_the_whole_answer_of_a_responder() {
    model(|| {
        let mut link = Link::new();
        let (ticket, call) = link.call(&[]);
        let mut responder = call.into_responder();
        thread::spawn(move || {
            responder.set_reply_note(b"ok").unwrap();
            responder.reply(ANSWER);
        });
        assert_eq!(link.home(ticket), (ANSWER, b"ok".to_vec(), vec![]));
    });
}

/// The worker raises the tensor's flag, so the poll must see that before it sees the call end.
#[test]
fn a_tensor_taken_on_a_worker_outlives_its_call_and_the_row_is_used_again() {
    model(|| {
        let mut link = Link::new();
        for value in [10, 20] {
            let (memory, (ticket, mut call)) = (link.memory, link.call(&[value]));
            thread::spawn(move || {
                let tensor = call.take_shared().unwrap();
                call.reply(ANSWER);
                increment(memory, tensor);
            });
            assert_eq!(link.home(ticket), (ANSWER, vec![], vec![value + 1]));
        }
    });
}

#[test]
fn a_slot_is_free_by_the_time_that_its_tensor_is_home() {
    model(|| {
        let (mut link, mut exporter) = (Link::new(), fresh_static(Slot::new()).claim());
        for value in [10, 20] {
            let (ticket, mut call) = link.call(&[value]);
            let tensor = call.take_shared().unwrap();
            call.reply(ANSWER);
            consume(link.memory, tensor.into_managed(&mut exporter).unwrap());
            assert_eq!(link.home(ticket), (ANSWER, vec![], vec![value + 1]));
        }
    });
}

#[test]
fn a_recalled_standing_loan_waits_for_its_part() {
    model(|| {
        let mut link = Link::new();
        let (memory, weights) = (link.memory, link.lender.carve(10));
        let (lender, mut out) = (&mut link.lender.end, [0; MESSAGE_LEN]);
        let (standing, message) = lender.stand(&mut out, weights).unwrap();
        assert!(link.borrower.receive(message).unwrap().is_none());

        let mut draft = lender.call(&mut out, b"").unwrap();
        draft.part(standing, &one_byte(), None).unwrap();
        let call = link.borrower.receive(draft.finish().1).unwrap();
        let part = call.unwrap().take_shared().unwrap();
        thread::spawn(move || assert_eq!(memory.read(part.as_slice().unwrap()), 10));

        lender.recall(standing).unwrap();
        assert_eq!(link.home(standing), (Status::OK, vec![], vec![10]));
    });
}

#[test]
fn a_restarted_lender_is_welcomed_only_after_the_last_tensor() {
    model(|| {
        let mut link = Link::new();
        let (memory, (_, mut call)) = (link.memory, link.call(&[10]));
        let tensor = call.take_shared().unwrap();
        drop(call);
        thread::spawn(move || increment(memory, tensor));

        link.lender = Lender::new(memory, 2);
        wait(|| {
            link.pump();
            link.lender.end.is_connected().then_some(())
        });
        link.lender.register();
        let (ticket, _) = link.call(&[20]);
        let unanswered = ErrorKind::Unanswered.into();
        assert_eq!(link.home(ticket), (unanswered, vec![], vec![20]));
    });
}

#[test]
fn a_dropped_borrower_frees_its_region_only_after_the_last_tensor() {
    static FREED: Outcomes = Outcomes::new();
    model(|| {
        let memory = Memory::new();
        let (allocation, is_freed) = Allocation::new(memory);
        let mut link = Link::with(memory, Owning::new(memory, allocation));
        let (_, mut call) = link.call(&[10]);
        let worker = thread::spawn(move || {
            let tensor = call.take_shared().unwrap();
            drop(call);
            increment(memory, tensor);
        });
        drop(link.borrower);
        worker.join().unwrap();
        FREED.record(is_freed());
    });
    assert!(FREED.went_both_ways());
}
