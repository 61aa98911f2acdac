//! The two ends of a link, and the steps that every loan model takes with them.

use std::num::NonZeroU64;

use dlport::loan::{self, Cache, Call, Carved, Status, Table, Ticket};
use dlport::{DType, Layout};

use crate::memory::{Memory, REGION};
use crate::{fresh_static, wait};

pub const MESSAGE_LEN: usize = 256;

pub type Borrower<C = Memory> = loan::Borrower<'static, C, 2, 2, 1>;

pub struct Lender {
    pub end: Box<loan::Lender<Memory, Carved, 2, 2, 1, 2>>,
    memory: Memory,
}

/// What came home: the status, the reply's note and the byte of each buffer.
pub type Reply = (Status, Vec<u8>, Vec<u8>);

pub fn one_byte() -> Layout {
    Layout::row_major(DType::U8, &[1]).unwrap()
}

impl Lender {
    /// A lender that has yet to connect.
    pub fn new(memory: Memory, epoch: u64) -> Self {
        let end = Box::new(loan::Lender::new(0, NonZeroU64::new(epoch).unwrap()));
        Self { end, memory }
    }

    /// Registers the memory, once connected.
    pub fn register(&mut self) {
        // SAFETY: the only peer is a real borrower, and loom checks the rest.
        unsafe { self.end.add_region(self.memory.region(self.memory)) }.unwrap();
    }

    pub fn carve(&mut self, value: u8) -> Carved {
        let mut buffer = self.end.carve(REGION, 1, 1).unwrap();
        self.memory.write(&mut buffer, value);
        buffer
    }

    /// Lends each value as a writable tensor of one call.
    pub fn lend(&mut self, values: &[u8]) -> (Ticket, &'static [u8]) {
        let buffers: Vec<_> = values.iter().map(|&value| self.carve(value)).collect();
        let mut draft = self.end.call(fresh_static([0; MESSAGE_LEN]), b"").unwrap();
        for buffer in buffers {
            draft.write(buffer, &one_byte(), None).unwrap();
        }
        draft.finish()
    }

    /// If the call is home, reads its buffers, overwrites them and frees them.
    pub fn take(&mut self, ticket: Ticket) -> Option<Reply> {
        let returned = self.end.take(ticket).unwrap()?;
        let (status, note) = (returned.status(), returned.note().to_vec());
        let values = returned.map(|mut buffer| {
            let value = self.memory.read(&buffer);
            self.memory.write(&mut buffer, 0);
            self.end.free(buffer).unwrap();
            value
        });
        Some((status, note, values.collect()))
    }
}

/// Both ends on one thread, with the messages carried by hand.
pub struct Link<C: Cache = Memory> {
    pub memory: Memory,
    pub lender: Lender,
    pub borrower: Box<Borrower<C>>,
}

impl Link {
    pub fn new() -> Self {
        let memory = Memory::new();
        Self::with(memory, memory)
    }
}

impl<C: Cache> Link<C> {
    /// Connects the ends, in epoch 1. `cache` is the borrower's.
    pub fn with(memory: Memory, cache: C) -> Self {
        let table = fresh_static(Table::new());
        let mut borrower = Box::new(Borrower::new(0, NonZeroU64::MIN, MESSAGE_LEN, table));
        // SAFETY: the only peer is a real lender, and loom checks the rest.
        unsafe { borrower.add_region(memory.region(cache)) }.unwrap();
        let mut link = Self {
            memory,
            lender: Lender::new(memory, 1),
            borrower,
        };
        link.pump();
        link.lender.register();
        link
    }

    /// Carries messages both ways until neither end has one.
    pub fn pump(&mut self) {
        loop {
            if let Some(message) = self.lender.end.poll() {
                assert!(self.borrower.receive(&message).unwrap().is_none());
            } else if let Some(message) = self.borrower.poll().unwrap() {
                self.lender.end.receive(&message).unwrap();
            } else {
                return;
            }
        }
    }

    /// Lends each value, and delivers the call.
    pub fn call(&mut self, values: &[u8]) -> (Ticket, Call<'static, 'static>) {
        let (ticket, message) = self.lender.lend(values);
        (ticket, self.borrower.receive(message).unwrap().unwrap())
    }

    /// Polls the borrower until the call is home.
    pub fn home(&mut self, ticket: Ticket) -> Reply {
        wait(|| {
            self.pump();
            self.lender.take(ticket)
        })
    }
}
