//! The lender behind a lock, and the sending of its messages.

use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::{ops::Range, thread, time::Duration};

use dlport::loan::{self, Cache, Lender, Owning};

use super::{loaned::Loaned, pool::Pool};

const CALLS: usize = 32;
const TENSORS: usize = 16;
const REGIONS: usize = 8;
const MESSAGE_LEN: usize = 64 << 10;

pub(super) type Returned = loan::Returned<Loaned, TENSORS>;
type Mapping = Owning<Box<dyn Cache + Send>, Arc<Pool>>;
type Transport = Box<dyn FnMut(&[u8]) + Send>;

pub(super) struct State {
    pub(super) lender: Lender<Mapping, Loaned, CALLS, TENSORS, REGIONS, 0>,
    /// Where a call's message is put together.
    pub(super) scratch: Vec<u8>,
    pub(super) outbox: VecDeque<Vec<u8>>,
    /// The standing loans that calls may name, each with the addresses of its block.
    pub(super) standing: Vec<(loan::Ticket, Range<usize>)>,
    /// Loans whose ticket was dropped. Their tensors are dropped once they are home.
    pub(super) abandoned: Vec<loan::Ticket>,
    /// Absent while a thread is sending, which then empties the outbox for everyone.
    transport: Option<Transport>,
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
}

/// Neither the transport nor a tensor's deleter runs under the lock: either may call the host.
pub(super) struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

impl Shared {
    pub(super) fn new(link: u32, epoch: NonZeroU64, transport: Transport) -> Self {
        let state = State {
            lender: Lender::new(link, epoch),
            scratch: vec![0; MESSAGE_LEN],
            outbox: VecDeque::new(),
            standing: Vec::new(),
            abandoned: Vec::new(),
            transport: Some(transport),
        };
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    /// Only a cache hook can panic under the lock, and the lender then counts it as not done.
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks once `is_ready`, or when the time is up.
    pub(super) fn wait(
        &self,
        timeout: Duration,
        is_ready: impl Fn(&State) -> bool,
    ) -> MutexGuard<'_, State> {
        let waited = (self.changed).wait_timeout_while(self.lock(), timeout, |s| !is_ready(s));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// Changes the state, wakes the waiters, and sends what is due.
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        // Declared first, so that a panic unlocks before it drops a ticket.
        let result;
        let mut state = self.lock();
        result = change(&mut state);
        while let Some(message) = state.lender.poll() {
            state.outbox.push_back(message.to_vec());
        }
        let abandoned = state.take_abandoned();
        // The transport may be what panicked, and a second panic would abort.
        let due = !state.outbox.is_empty() && !thread::panicking();
        let transport = state.transport.take_if(|_| due);
        drop(state);
        self.changed.notify_all();
        if let Some(transport) = transport {
            self.send_all(transport);
        }
        drop(abandoned);
        result
    }

    fn send_all(&self, mut transport: Transport) {
        let mut state = self.lock();
        while let Some(message) = state.outbox.pop_front() {
            drop(state);
            let sent = panic::catch_unwind(AssertUnwindSafe(|| transport(&message)));
            if let Err(payload) = sent {
                self.lock().transport = Some(transport);
                panic::resume_unwind(payload);
            }
            state = self.lock();
        }
        state.transport = Some(transport);
    }
}
