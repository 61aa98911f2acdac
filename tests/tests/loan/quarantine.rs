//! What becomes of the loans of a borrower that has restarted or died.

use dlport::loan::{LoanState, Status};
use dlport::{ErrorKind, View};

use crate::rig::{self, MESSAGE_LEN, REGION, Rig, bytes, kind};

impl Rig {
    fn states(&self) -> Vec<LoanState> {
        self.lender.tickets().map(|(_, state)| state).collect()
    }

    fn release_quarantine(&mut self, epoch: u64) {
        // SAFETY: each test has dropped the tensors of the old borrower, and there is no hardware.
        unsafe { self.lender.release_quarantine(rig::epoch(epoch)) };
    }
}

#[test]
fn what_a_restarted_borrower_held_is_quarantined() {
    let mut rig = Rig::new();
    let (written, message) = rig.lend(&[1]);
    rig.deliver(&message).reply(Status::OK);
    let late_reply = rig.borrower.poll().unwrap().unwrap();
    let (input, mut out) = (rig.carve(&[2]), [0; MESSAGE_LEN]);
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    draft.read(input, &bytes(1), None).unwrap();
    let (read, _) = draft.finish();
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    draft
        .inline(&View::from_slice(&[3_u8], &[1]).unwrap(), None)
        .unwrap();
    let (inline, _) = draft.finish();

    rig.restart_borrower(21);
    rig.pump();
    let old = ErrorKind::StaleEpoch { epoch: 20 };
    assert_eq!(kind(rig.borrower.receive(&message)), old);
    assert_eq!(kind(rig.lender.receive(&late_reply)), old);
    rig.lender.sync();
    rig.pump();
    assert_eq!(
        rig.states(),
        [
            LoanState::Quarantined,
            LoanState::Quarantined,
            LoanState::Home
        ]
    );
    assert!(rig.is_out(written));
    rig.assert_works();

    rig.release_quarantine(20);
    for (ticket, half_written, buffers) in
        [(written, true, 1), (read, false, 1), (inline, false, 0)]
    {
        let returned = rig.home(ticket);
        assert_eq!(returned.status(), Status::new(129, 21));
        assert_eq!(
            (returned.may_be_half_written(), returned.count()),
            (half_written, buffers)
        );
    }
    rig.assert_works();
}

#[test]
fn a_call_reveals_a_restart_whose_greeting_was_lost() {
    let mut rig = Rig::new();
    rig.restart_borrower(21);
    let _lost = rig.borrower.poll().unwrap().unwrap();
    let (_, message) = rig.lend(&[1]);
    assert_eq!(
        kind(rig.borrower.receive(&message)),
        ErrorKind::StaleEpoch { epoch: 20 }
    );
    rig.pump();
    assert_eq!(rig.states(), [LoanState::Quarantined]);
    rig.assert_works();
}

#[test]
fn a_dead_borrower_can_be_given_up_on() {
    let mut rig = Rig::new();
    let (ticket, _) = rig.lend(&[1]);
    rig.lender.disconnect(rig::epoch(20));
    rig.lender.sync();
    assert_eq!(rig.pump(), [ErrorKind::StaleEpoch { epoch: 20 }]);
    assert!(!rig.lender.is_connected());
    assert_eq!(rig.states(), [LoanState::Quarantined]);
    rig.restart_borrower(21);
    rig.release_quarantine(20);
    assert!(rig.home(ticket).may_be_half_written());
    rig.assert_works();
}

#[test]
fn a_late_notice_of_a_crash_leaves_the_next_borrower_alone() {
    let mut rig = Rig::new();
    let crashed = rig.lender.peer_epoch().unwrap();
    rig.restart_borrower(21);
    rig.pump();
    rig.lend(&[1]);
    rig.lender.disconnect(crashed);
    assert_eq!(rig.states(), [LoanState::Lent]);
    rig.assert_works();
}

#[test]
fn an_early_notice_of_a_crash_bars_that_borrower() {
    let mut rig = Rig::new();
    rig.restart_borrower(21);
    rig.lender.disconnect(rig::epoch(22));
    assert_eq!(rig.pump(), [ErrorKind::StaleEpoch { epoch: 21 }]);
    assert!(!rig.lender.is_connected());
}

#[test]
fn a_borrower_that_lost_its_count_is_told_so_after_a_disconnect() {
    let mut rig = Rig::new();
    rig.lender.disconnect(rig::epoch(20));
    rig.restart_borrower(1);
    let stale = ErrorKind::StaleEpoch { epoch: 1 };
    assert_eq!(rig.pump(), [stale, ErrorKind::EpochReused { epoch: 20 }]);
}

#[test]
fn a_release_leaves_the_loans_of_later_borrowers_in_quarantine() {
    let mut rig = Rig::new();
    for epoch in 20..24 {
        assert_eq!(rig.lend(&[1]).0.borrower_epoch().get(), epoch);
        rig.restart_borrower(epoch + 1);
        rig.pump();
    }
    // Each keeps its place in the table until it is taken.
    let full = ErrorKind::TableFull { capacity: 4 };
    assert_eq!(kind(rig.lender.call(&mut [0; 40], b"")), full);
    rig.release_quarantine(21);
    let (home, away) = (LoanState::Home, LoanState::Quarantined);
    assert_eq!(rig.states(), [home, home, away, away]);
}

#[test]
fn an_earlier_lenders_loan_is_reused_only_on_the_callers_word() {
    let mut rig = Rig::new();
    let (_, message) = rig.lend(&[1]);
    let held = rig.deliver(&message);
    rig.restart_lender(11);
    rig.pump();
    // The borrower resets while the new lender waits, and its successor knows nothing of the loan.
    drop(held);
    rig.restart_borrower(21);
    let region = rig.waiting.take();
    rig.pump();
    assert!(rig.lender.is_connected());
    let unknown = ErrorKind::UnknownRegion { id: REGION };
    assert_eq!(kind(rig.lender.carve(REGION, 1, 1)), unknown);
    rig.waiting = region;
    rig.register();
    rig.assert_works();
}
