//! Lend [`Tensor`]s to another core from a process that has threads and a heap.
//!
//! A [`Host`] is a [`Lender`](dlport::loan::Lender) that many threads can share. Its [`Region`]s are
//! mapped files, whose buffers are ordinary tensors. Submitting a [`Call`] gives a [`Ticket`] to wait
//! on.
//!
//! ```no_run
//! use std::{fs::File, num::NonZeroU64, os::unix::net::UnixDatagram, thread, time::Duration};
//! use dlport_std::DType;
//! use dlport_std::host::{Call, Host};
//! use dlport_std::loan::Coherent;
//!
//! # fn run(socket: UnixDatagram, memory: File, epoch: NonZeroU64) -> Result<(), Box<dyn std::error::Error>> {
//! const LINK: u32 = 1;
//! const REGION: u16 = 0;
//!
//! let sender = socket.try_clone()?;
//! let host = Host::new(LINK, epoch, move |message| drop(sender.send(message)));
//! let receiver = host.clone();
//! thread::spawn(move || {
//!     let mut message = [0; 496];
//!     while let Ok(len) = socket.recv(&mut message) {
//!         drop(receiver.receive(&message[..len]));
//!     }
//! });
//! host.wait_connected(Duration::from_secs(1))?;
//!
//! // SAFETY: only this host and its borrower use the file, and the borrower keeps to the loans.
//! let region = unsafe { host.map(REGION, &memory, 0, 1 << 20, Coherent) }?;
//! let mut input = region.zeros(DType::I8, &[96, 96, 3])?;
//! input.view_mut::<i8>()?.into_slice()?.fill(7);
//! let output = region.zeros(DType::I8, &[96, 96, 3])?;
//!
//! let mut ticket = host.submit(Call::new(b"negate").read(&input, None).write(output, None))?;
//! let mut reply = loop {
//!     match ticket.wait(Duration::from_millis(100))? {
//!         Some(reply) => break reply,
//!         None => host.sync(),
//!     }
//! };
//! assert!(reply.status().is_ok());
//! assert_eq!(reply.next().expect("one output").as_slice::<i8>()?[0], -7);
//! # Ok(()) }
//! ```

mod call;
mod dma;
mod hooks;
mod loaned;
mod pool;
mod region;
mod shared;
mod ticket;

use std::{fmt, num::NonZeroU64, sync::Arc, time::Duration};

use dlport::ErrorKind;
use dlport::loan::{Limits, LoanState};

pub use self::call::Call;
pub use self::dma::Filling;
pub use self::region::Region;
use self::shared::Running;
pub use self::ticket::{Reply, Standing, Ticket};
use crate::Error;
#[cfg(doc)]
use crate::Tensor;

/// The lending end of a link. Clones are handles to the same end.
///
/// It has room for 32 calls and standing loans of 16 tensors each, in 8 regions, and for messages of
/// 64 KiB. When it and its tickets are gone, whatever is still lent stays mapped for good.
#[derive(Clone)]
pub struct Host(Arc<Running>);

impl Host {
    /// Starts the host of [`link`](dlport::loan#links), and sends its hello. `epoch` must be
    /// [greater than in any earlier run](dlport::loan#epochs).
    ///
    /// `send` gets each outgoing message, in order, on a thread that the host starts and that ends
    /// after the host. It may block, which blocks no other thread, and may call
    /// [`receive`](Self::receive), but a handle that it owns keeps the host and the thread for good.
    /// A message that it cannot send, or panics on, counts as lost.
    ///
    /// # Panics
    /// If the system cannot start a thread.
    pub fn new(link: u32, epoch: NonZeroU64, send: impl FnMut(&[u8]) + Send + 'static) -> Self {
        Self(Arc::new(Running::start(link, epoch, send)))
    }

    /// Waits until `send` has had every message that is due, and says whether it has in time. Call
    /// it before the process exits.
    #[must_use = "the time may have run out"]
    pub fn flush(&self, timeout: Duration) -> bool {
        self.0.wait(timeout, |state| state.is_flushed).is_flushed
    }

    /// Takes one message from the borrower, and wakes whoever waits for it.
    ///
    /// # Errors
    /// As for [`Lender::receive`](dlport::loan::Lender::receive): they are for logging.
    pub fn receive(&self, message: &[u8]) -> Result<(), Error> {
        let received = self.0.update(|state| state.lender.receive(message));
        (received.map(drop)).map_err(|cause| Error::new("refused a message", cause))
    }

    /// Waits until a borrower has answered, and gives what both ends can handle.
    ///
    /// # Errors
    /// [`ErrorKind::NotConnected`] if none has in time. [`sync`](Self::sync) repeats the hello.
    pub fn wait_connected(&self, timeout: Duration) -> Result<Limits, Error> {
        let state = self.0.wait(timeout, |state| state.lender.is_connected());
        state.lender.limits().ok_or_else(|| {
            let cause = dlport::Error::from(ErrorKind::NotConnected);
            Error::new(format!("waited {timeout:?}"), cause)
        })
    }

    /// Repeats the hello and asks about every loan, which makes up for lost messages. Call it after
    /// a timeout. A call that is still being worked on is left alone.
    pub fn sync(&self) {
        self.0.update(|state| state.lender.sync());
    }

    /// The greatest borrower epoch seen so far. It rises when the borrower restarts.
    pub fn peer_epoch(&self) -> Option<NonZeroU64> {
        self.0.lock().lender.peer_epoch()
    }

    /// Gives up on the borrowers up to `epoch`, which have died. What they held is quarantined.
    pub fn disconnect(&self, epoch: NonZeroU64) {
        self.0.update(|state| state.lender.disconnect(epoch));
    }

    /// The epoch of the latest borrower that has a loan in quarantine. Standing loans count, and so
    /// do those whose ticket is gone.
    pub fn quarantined(&self) -> Option<NonZeroU64> {
        let state = self.0.lock();
        let tickets = state.lender.tickets();
        let held = tickets.filter(|&(_, state)| state == LoanState::Quarantined);
        held.map(|(ticket, _)| ticket.borrower_epoch()).max()
    }

    /// Brings home the quarantined loans of the borrowers up to `epoch`.
    ///
    /// # Safety
    /// As for [`Lender::release_quarantine`](dlport::loan::Lender::release_quarantine): those
    /// borrowers and their hardware have stopped for good.
    pub unsafe fn release_quarantine(&self, epoch: NonZeroU64) {
        // SAFETY: the caller's promise.
        (self.0).update(|state| unsafe { state.lender.release_quarantine(epoch) });
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").finish_non_exhaustive()
    }
}
