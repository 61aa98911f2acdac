//! Lent memory outlives its ticket, its host and its borrower.

use std::{mem, num::NonZeroU64, thread};

use dlport::ErrorKind;
use dlport::loan::{LoanState, Status};
use dlport_std::host::Call;

use crate::rig::{self, Link, NOW, bytes, read, room};

#[test]
fn a_dropped_ticket_frees_its_tensors_only_when_they_are_home() {
    let (mut link, region) = Link::connected();
    // More rounds than the table has places.
    for _ in 0..5 {
        let call = Call::new(b"").read(&bytes(&region, &[1]), None);
        let (ticket, mut call) = link.lend(call.write(bytes(&region, &[2]), None));
        drop(ticket);
        assert_eq!(room(&region), 2);
        assert_eq!([(); 2].map(|()| read(&call.take().unwrap())), [[1], [2]]);
        call.reply(Status::OK);
        link.carry();
        assert_eq!(room(&region), 4);
    }
}

#[test]
fn a_forgotten_ticket_keeps_its_tensors() {
    let (mut link, region) = Link::connected();
    let mut input = bytes(&region, &[1]);
    let (ticket, _call) = link.lend(Call::new(b"").read(&input, None));
    mem::forget(ticket);
    assert!(input.view_mut::<u8>().is_err());
    drop(input);
    assert_eq!(room(&region), 3);
    let kind = region.unmap().unwrap_err().error().kind();
    assert_eq!(kind, ErrorKind::RegionInUse { id: 0 });
    link.keep_lending();
}

#[test]
fn a_dropped_standing_loan_is_recalled() {
    let (mut link, region) = Link::connected();
    let mut weights = bytes(&region, &[1]);
    drop(link.host.stand(&weights).unwrap());
    assert!(weights.view_mut::<u8>().is_err());
    link.carry();
    assert!(weights.view_mut::<u8>().is_ok());
}

#[test]
fn a_standing_loan_is_recalled_when_its_thread_panics() {
    let (mut link, region) = Link::connected();
    let standing = link.host.stand(&bytes(&region, &[1])).unwrap();
    link.carry();
    let thread = thread::spawn(move || assert!(!standing.is_lent(), "it unwinds"));
    assert!(thread.join().is_err());
    link.carry();
    assert_eq!(room(&region), 4);
}

#[test]
fn a_quarantine_shows_without_a_ticket() {
    let (mut link, region) = Link::connected();
    let standing = link.host.stand(&bytes(&region, &[1])).unwrap();
    assert_eq!(link.host.quarantined(), None);
    link.carry();
    link.borrower = rig::borrower(2, &link.file);
    link.carry();
    assert_eq!(link.host.quarantined(), NonZeroU64::new(1));
    drop(link.lend(Call::new(b"").write(bytes(&region, &[1]), None)));
    link.borrower = rig::borrower(3, &link.file);
    link.carry();
    drop(standing);

    let epoch = link.host.quarantined().unwrap();
    assert_eq!((epoch.get(), room(&region)), (2, 2));
    // SAFETY: both old borrowers are gone.
    unsafe { link.host.release_quarantine(epoch) };
    assert_eq!((link.host.quarantined(), room(&region)), (None, 4));
}

#[test]
fn a_dropped_host_gives_back_only_what_is_home() {
    let (mut link, region) = Link::connected();
    let (mut lent, mut home) = (bytes(&region, &[1]), bytes(&region, &[2]));
    let (first, _call) = link.lend(Call::new(b"").read(&lent, None));
    let (second, call) = link.lend(Call::new(b"").read(&home, None));
    call.reply(Status::OK);
    link.carry();

    drop((link.host, region, first, second));
    assert!(link.sent.recv().is_err(), "the host is gone");
    assert!(lent.view_mut::<u8>().is_err());
    assert_eq!(lent.as_slice::<u8>().unwrap(), [1]);
    assert!(home.view_mut::<u8>().is_ok());
}

#[test]
fn what_a_restarted_borrower_held_waits_in_quarantine() {
    let (mut link, region) = Link::connected();
    let weights = bytes(&region, &[7]);
    let standing = link.host.stand(&weights).unwrap();
    let (mut kept, _) = link.lend(Call::new(b"").write(bytes(&region, &[1, 1]), None));
    let dropped = Call::new(b"").write(bytes(&region, &[1]), None);
    drop(link.host.submit(dropped).unwrap());

    link.borrower = rig::borrower(2, &link.file);
    assert!(link.carry().is_empty());
    link.poke(256, 9);
    assert!(kept.wait(NOW).unwrap().is_none());
    assert_eq!(kept.state(), Some(LoanState::Quarantined));
    assert_eq!(room(&region), 1);

    // The weights no longer stand, so this call lends them itself.
    assert!(!standing.is_lent());
    let (ticket, mut call) = link.lend(Call::new(b"").read(&weights, None));
    assert_eq!(read(&call.take().unwrap()), [7]);
    assert!(link.finish(ticket, call).status().is_ok());

    // SAFETY: the old borrower is gone.
    unsafe { link.host.release_quarantine(kept.borrower_epoch()) };
    assert_eq!(room(&region), 2);
    let mut reply = kept.wait(NOW).unwrap().unwrap();
    assert_eq!(reply.status(), ErrorKind::PeerRestarted { epoch: 2 }.into());
    assert!(reply.may_be_half_written());
    assert_eq!(reply.next().unwrap().as_slice::<u8>().unwrap(), [9, 1]);
}

#[test]
fn a_dead_borrower_is_disconnected() {
    let (mut link, region) = Link::connected();
    let (ticket, _call) = link.lend(Call::new(b"").write(bytes(&region, &[1]), None));
    link.host.disconnect(link.host.peer_epoch().unwrap());
    assert_eq!(ticket.state(), Some(LoanState::Quarantined));
    let refused = link.host.submit(Call::new(b"")).unwrap_err();
    assert_eq!(refused.error().kind(), ErrorKind::NotConnected);
    link.keep_lending();
}
