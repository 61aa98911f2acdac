//! The lender behind a lock, and the thread that sends its messages.

use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::{mem, num::NonZeroU64, ops::Deref, ops::Range, thread, time::Duration};

use dlport::loan::{self, Lender, Owning};

use super::{hooks::Hooks, loaned::Loaned, pool::Pool};
use crate::unwind::contain;

const UNPOISONED: &str = "nothing panics under the lock";
const CALLS: usize = 32;
const TENSORS: usize = 16;
const REGIONS: usize = 8;
const MESSAGE_LEN: usize = 64 << 10;

type Returned = loan::Returned<Loaned, TENSORS>;
type Mapping = Owning<Hooks, Arc<Pool>>;

pub(super) struct State {
    pub(super) lender: Lender<Mapping, Loaned, CALLS, TENSORS, REGIONS, 0>,
    /// Where a call's message is put together.
    pub(super) scratch: Vec<u8>,
    pub(super) outbox: Vec<Vec<u8>>,
    /// The standing loans that calls may name, each with the addresses of its block.
    pub(super) standing: Vec<(loan::Ticket, Range<usize>)>,
    /// Loans whose ticket was dropped. Their tensors are dropped once they are home.
    pub(super) abandoned: Vec<loan::Ticket>,
    /// Regions that were dropped. They leave the table once their tensors are gone.
    pub(super) retired: Vec<(u16, Arc<Pool>)>,
    /// Whether the sending thread has sent all that the last change made due.
    pub(super) is_flushed: bool,
    is_closed: bool,
}

impl State {
    pub(super) fn state_of(&self, ticket: loan::Ticket) -> Option<loan::LoanState> {
        (self.lender.tickets()).find_map(|(live, state)| (live == ticket).then_some(state))
    }

    fn take_abandoned(&mut self) -> Vec<Returned> {
        let mut home = Vec::new();
        // One that cannot be invalidated stays, for the next try.
        self.abandoned.retain(|&ticket| {
            let returned = self.lender.take(ticket).ok().flatten();
            returned.map(|returned| home.push(returned)).is_none()
        });
        home
    }

    fn take_retired(&mut self) -> Vec<loan::Region<Mapping>> {
        let mut unused = Vec::new();
        self.retired.retain(|(id, pool)| {
            let removed = pool.is_unused().then(|| self.lender.remove_region(*id));
            let removed = removed.and_then(Result::ok);
            removed.map(|region| unused.push(region)).is_none()
        });
        unused
    }

    /// The lender keeps what is due as flags, so the syncs since the last batch count as one.
    fn take_batch(&mut self) -> Vec<Vec<u8>> {
        let mut batch = mem::take(&mut self.outbox);
        while let Some(message) = self.lender.poll() {
            batch.push(message.to_vec());
        }
        batch
    }
}

/// The only code of the user's that runs under the lock is [`Hooks`], which do not unwind. The
/// transport and a tensor's deleter run outside it, since either may call the host.
pub(super) struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    /// Wakes the sending thread.
    due: Condvar,
}

impl Shared {
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect(UNPOISONED)
    }

    /// Locks once `is_ready`, or when the time is up.
    pub(super) fn wait(
        &self,
        timeout: Duration,
        is_ready: impl Fn(&State) -> bool,
    ) -> MutexGuard<'_, State> {
        let waited = (self.changed).wait_timeout_while(self.lock(), timeout, |s| !is_ready(s));
        waited.expect(UNPOISONED).0
    }

    /// Changes the state, wakes the waiters and the sender, and drops what nobody wants any more.
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.lock();
        let result = change(&mut state);
        let unwanted = (state.take_abandoned(), state.take_retired());
        state.is_flushed = false;
        drop(state);
        self.due.notify_one();
        self.changed.notify_all();
        drop(unwanted);
        result
    }

    fn send_until_closed(&self, mut send: impl FnMut(&[u8])) {
        let mut state = self.lock();
        loop {
            let batch = state.take_batch();
            if batch.is_empty() {
                if state.is_closed {
                    return drop(state);
                }
                state.is_flushed = true;
                self.changed.notify_all();
                state = self.due.wait(state).expect(UNPOISONED);
                continue;
            }
            drop(state);
            for message in batch {
                // After a panic the message counts as lost.
                let _ = contain(|| send(&message));
            }
            state = self.lock();
        }
    }
}

/// The state, with a thread that sends its messages until this is dropped.
///
/// No other thread sends: one that receives and also waited for the link could deadlock with a
/// borrower that is waiting to reply.
pub(super) struct Running(Arc<Shared>);

impl Running {
    pub(super) fn start(
        link: u32,
        epoch: NonZeroU64,
        send: impl FnMut(&[u8]) + Send + 'static,
    ) -> Self {
        let state = State {
            lender: Lender::new(link, epoch),
            scratch: vec![0; MESSAGE_LEN],
            outbox: Vec::new(),
            standing: Vec::new(),
            abandoned: Vec::new(),
            retired: Vec::new(),
            is_flushed: false,
            is_closed: false,
        };
        let shared = Arc::new(Shared {
            state: Mutex::new(state),
            changed: Condvar::new(),
            due: Condvar::new(),
        });
        let (sender, thread) = (shared.clone(), thread::Builder::new());
        let thread = thread.name("dlport-send".into());
        (thread.spawn(move || sender.send_until_closed(send))).expect("cannot start a thread");
        Self(shared)
    }
}

impl Deref for Running {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.update(|state| state.is_closed = true);
    }
}
