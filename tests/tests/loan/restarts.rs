//! The hello, epochs and restarts.

use dlport::ErrorKind;
use dlport::loan::{Borrower, Coherent, Status, Table};

use crate::rig::{self, LINK, MESSAGE_LEN, Rig, bytes, kind};

impl Rig {
    pub fn restart_lender(&mut self, epoch: u64) {
        self.restart_lender_with(epoch, Coherent);
    }

    pub fn restart_borrower(&mut self, epoch: u64) {
        self.borrower = rig::borrower(epoch, self.memory, Coherent);
    }
}

#[test]
fn either_end_may_boot_first() {
    for (lenders_lost, borrowers_lost) in [(true, false), (false, true), (true, true)] {
        let mut rig = Rig::new();
        rig.restart_lender(1);
        rig.restart_borrower(1);
        assert!(!lenders_lost || rig.lender.poll().is_some());
        assert!(!borrowers_lost || rig.borrower.poll().unwrap().is_some());
        assert_eq!(rig.pump(), []);
        if lenders_lost && borrowers_lost {
            assert!(!rig.lender.is_connected());
            rig.lender.sync();
            rig.pump();
        }
        rig.assert_works();
    }
}

#[test]
fn a_restarted_lender_waits_until_its_peer_holds_nothing() {
    let mut rig = Rig::new();
    let (weights, mut out) = (rig.carve(&[5]), [0; MESSAGE_LEN]);
    let (weights, message) = rig.lender.stand(&mut out, weights).unwrap();
    rig.borrower.receive(message).unwrap();
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    draft.part(weights, &bytes(1), None).unwrap();
    let (_, message) = draft.finish();
    let part = rig.deliver(message).take().unwrap();

    rig.restart_lender(11);
    rig.pump();
    rig.lender.sync();
    rig.pump();
    assert!(!rig.borrower.is_connected());
    assert_eq!(
        kind(rig.lender.call(&mut out, b"")),
        ErrorKind::NotConnected
    );
    // With no region, it can neither carve, nor start DMA, nor free the memory's owner.
    // SAFETY: the region is refused.
    let refused = unsafe { rig.lender.add_region(rig.waiting.take().unwrap()) }.unwrap_err();
    assert_eq!(refused.error().kind(), ErrorKind::NotConnected);
    rig.waiting = Some(refused.into_inner());
    assert_eq!(part.view::<u8>().unwrap().as_slice().unwrap(), [5]);

    drop(part);
    assert_eq!(rig.pump(), []);
    rig.assert_works();
}

#[test]
fn late_greetings_cannot_bring_an_old_epoch_back() {
    let mut rig = Rig::new();
    rig.lender.sync();
    let hello = rig.lender.poll().unwrap();
    rig.borrower.receive(&hello).unwrap();
    let welcome = rig.borrower.poll().unwrap().unwrap();
    let (_, call) = rig.lend(&[1]);

    rig.restart_lender(11);
    rig.pump();
    for late in [&hello[..], &call] {
        assert_eq!(
            kind(rig.borrower.receive(late)),
            ErrorKind::StaleEpoch { epoch: 10 }
        );
    }
    rig.restart_borrower(21);
    rig.pump();
    let (ticket, message) = rig.lend(&[2]);
    assert_eq!(
        kind(rig.lender.receive(&welcome)),
        ErrorKind::StaleEpoch { epoch: 20 }
    );
    rig.deliver(&message).reply(Status::OK);
    assert_eq!(rig.home(ticket).status(), Status::OK);
}

#[test]
fn a_reused_or_fallen_epoch_is_reported_with_the_one_to_pass() {
    for fall in [0, 3] {
        let mut rig = Rig::new();
        rig.assert_works();
        rig.restart_lender(10 - fall);
        assert_eq!(
            rig.pump().last(),
            Some(&ErrorKind::EpochReused { epoch: 10 })
        );
        assert!(!rig.lender.is_connected());
        rig.restart_lender(11);
        rig.pump();
        rig.assert_works();

        rig.restart_borrower(20 - fall);
        assert_eq!(
            rig.pump().last(),
            Some(&ErrorKind::EpochReused { epoch: 20 })
        );
        assert!(!rig.borrower.is_connected());
        rig.restart_borrower(21);
        rig.pump();
        rig.assert_works();
    }
}

#[test]
fn the_hello_finds_a_common_version_or_says_that_there_is_none() {
    for (oldest, refusal) in [
        (1, None),
        (2, Some(ErrorKind::ProtocolVersion { version: 2 })),
    ] {
        let mut rig = Rig::new();
        rig.restart_lender(1);
        rig.restart_borrower(1);
        // A greeting of version 3, with fields that version 1 does not know.
        let from_the_future = |greeting: &[u8]| {
            let mut greeting = [greeting, &[0xAB; 8]].concat();
            (greeting[0], greeting[4], greeting[40]) = (3, 56, oldest);
            greeting
        };
        let hello = from_the_future(&rig.lender.poll().unwrap());
        assert_eq!(
            rig.borrower.receive(&hello).err().map(|error| error.kind()),
            refusal
        );
        let welcome = from_the_future(&rig.borrower.poll().unwrap().unwrap());
        assert_eq!(
            rig.lender.receive(&welcome).err().map(|error| error.kind()),
            refusal
        );
        assert_eq!(rig.lender.is_connected(), refusal.is_none());
        assert_eq!(rig.borrower.is_connected(), refusal.is_none());
    }
}

#[test]
fn a_table_with_leaked_handles_serves_a_new_borrower() {
    let (mut rig, mut table) = (Rig::new(), Table::<4, 4>::new());
    for epoch in [21, 22] {
        let mut borrower: Borrower<_, 4, 4> =
            Borrower::new(LINK, rig::epoch(epoch), 496, &mut table);
        // SAFETY: the rig's own borrower gets no more messages.
        unsafe { borrower.add_region(rig::region(rig.memory, Coherent)) }.unwrap();
        rig.restart_lender(epoch);
        borrower.receive(&rig.lender.poll().unwrap()).unwrap();
        rig.lender
            .receive(&borrower.poll().unwrap().unwrap())
            .unwrap();
        rig.register();

        // Both runs get the same slot and the same bytes.
        let (_, message) = rig.lend(&[1]);
        if epoch == 21 {
            let mut call = borrower.receive(&message).unwrap().unwrap();
            std::mem::forget((call.take(), call));
        } else {
            drop(borrower.receive(&message).unwrap());
            assert!(borrower.poll().unwrap().is_some());
        }
    }
}
