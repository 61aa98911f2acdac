//! Threads that share a host, and transports that block, call back into it or panic.

use std::sync::{Arc, OnceLock, mpsc};
use std::{num::NonZeroU64, thread};

use dlport::loan::{Borrower, Coherent, Status};
use dlport_std::host::{Call, Host};

use crate::rig::{self, LEN, LINK, Link, NOW, PATIENCE, bytes};

/// Adds one to the call's tensor, and answers.
fn serve(borrower: &mut Borrower<'_, Coherent, 4>, message: &[u8], host: &Host) {
    if let Some(mut call) = borrower.receive(message).unwrap() {
        call.take().unwrap().as_mut_slice::<u8>().unwrap()[0] += 1;
        call.reply(Status::OK);
    }
    while let Some(message) = borrower.poll().unwrap() {
        host.receive(&message).unwrap();
    }
}

#[test]
fn each_thread_gets_its_own_replies() {
    let (link, region) = Link::connected();
    let (host, region, mut borrower) = (&link.host, &region, link.borrower);
    thread::scope(|scope| {
        for first in [0, 10, 20, 30] {
            scope.spawn(move || {
                let mut tensor = bytes(region, &[first]);
                for _ in 0..200 {
                    let mut ticket = host.submit(Call::new(b"").write(tensor, None)).unwrap();
                    tensor = ticket.wait(PATIENCE).unwrap().unwrap().next().unwrap();
                }
                assert_eq!(tensor.as_slice::<u8>().unwrap(), [first + 200]);
            });
        }
        for _ in 0..4 * 200 {
            serve(
                &mut borrower,
                &link.sent.recv_timeout(PATIENCE).unwrap(),
                host,
            );
        }
    });
}

#[test]
fn a_transport_may_answer_before_it_returns() {
    let (file, own) = (rig::memory(), Arc::new(OnceLock::new()));
    let (mut borrower, handle) = (rig::borrower(1, &file), own.clone());
    let host = Host::new(LINK, NonZeroU64::MIN, move |message| {
        if let Some(host) = handle.get() {
            serve(&mut borrower, message, host);
        }
    });
    own.get_or_init(|| host.clone()).sync();
    host.wait_connected(PATIENCE).unwrap();
    // SAFETY: only these two ends use the file.
    let region = unsafe { host.map(0, &file, 0, LEN, Coherent) }.unwrap();
    let ticket = host.submit(Call::new(b"").write(bytes(&region, &[1]), None));
    let output = ticket
        .unwrap()
        .wait(PATIENCE)
        .unwrap()
        .unwrap()
        .next()
        .unwrap();
    assert_eq!(output.as_slice::<u8>().unwrap(), [2]);
}

#[test]
fn a_transport_that_panics_loses_only_that_message() {
    let ((sender, sent), mut count) = (mpsc::channel(), 0);
    let host = Host::new(LINK, NonZeroU64::MIN, move |_| {
        count += 1;
        assert_ne!(count, 2, "the transport breaks");
        sender.send(count).unwrap();
    });
    for _ in 0..2 {
        assert!(host.flush(PATIENCE));
        host.sync();
    }
    assert!(host.flush(PATIENCE));
    assert_eq!(Vec::from_iter(sent.try_iter()), [1, 3]);
}

#[test]
fn a_blocked_transport_blocks_nobody_and_syncs_do_not_pile_up() {
    let ((sender, sent), (gate, opened)) = (mpsc::channel(), mpsc::channel::<()>());
    let caller = thread::current().id();
    let host = Host::new(LINK, NonZeroU64::MIN, move |message| {
        // Sending on the caller's thread would deadlock here.
        assert_ne!(thread::current().id(), caller);
        sender.send(message.to_vec()).unwrap();
        _ = opened.recv();
    });
    sent.recv_timeout(PATIENCE).unwrap();

    // A borrower that has just booted makes a hello due.
    let greeting = rig::borrower(1, &rig::memory()).poll().unwrap().unwrap();
    host.receive(&greeting).unwrap();
    (0..100).for_each(|_| host.sync());
    assert!(!host.flush(NOW));
    drop(gate);
    assert!(host.flush(PATIENCE));
    assert_eq!(sent.try_iter().count(), 1);
}

#[test]
fn a_dropped_host_sends_what_is_due_and_ends_its_thread() {
    let (link, _) = Link::connected();
    link.host.sync();
    drop(link.host);
    link.sent.recv_timeout(PATIENCE).unwrap();
    let end = link.sent.recv_timeout(PATIENCE);
    assert_eq!(end, Err(mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn a_transport_outlives_a_panic_whose_payload_panics_too() {
    struct Brittle;

    impl Drop for Brittle {
        fn drop(&mut self) {
            std::panic::panic_any(());
        }
    }

    let (sender, sent) = mpsc::channel();
    let host = Host::new(LINK, NonZeroU64::MIN, move |_| {
        sender.send(()).unwrap();
        std::panic::panic_any(Brittle);
    });
    sent.recv_timeout(PATIENCE).unwrap();
    host.sync();
    sent.recv_timeout(PATIENCE).unwrap();
}
