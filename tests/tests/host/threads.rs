//! Threads that share a host, and transports that call back into it or panic.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, mpsc};
use std::{num::NonZeroU64, thread, time::Duration};

use dlport::loan::{Borrower, Coherent, Status};
use dlport_std::host::{Call, Host};

use crate::rig::{self, LEN, LINK, Link, NOW, bytes};

const PATIENCE: Duration = Duration::from_secs(60);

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
    // SAFETY: only these two ends use the file.
    let region = unsafe { host.map(0, &file, 0, LEN, Coherent) }.unwrap();
    let ticket = host.submit(Call::new(b"").write(bytes(&region, &[1]), None));
    let output = ticket.unwrap().wait(NOW).unwrap().unwrap().next().unwrap();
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
    assert!(catch_unwind(AssertUnwindSafe(|| host.sync())).is_err());
    host.sync();
    assert_eq!(Vec::from_iter(sent.try_iter()), [1, 3]);
}
