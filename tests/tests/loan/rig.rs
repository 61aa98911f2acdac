//! A lender and a borrower over one piece of memory, with the messages carried by hand.

use std::{fmt::Debug, num::NonZeroU64, ptr::NonNull};

use dlport::loan::{self, Cache, Carved, Coherent, Lend, Region, Returned, Status, Table, Ticket};
use dlport::{DType, Error, ErrorKind, Layout};
use dlport_tests::forever;

pub const LINK: u32 = 3;
pub const REGION: u16 = 7;
pub const REGION_LEN: usize = 4096;
pub const MESSAGE_LEN: usize = 496;

pub type Lender<C = Coherent, B = Carved> = loan::Lender<C, B, 4, 4>;
pub type Borrower<C = Coherent> = loan::Borrower<'static, C, 4, 4>;

pub fn epoch(value: u64) -> NonZeroU64 {
    NonZeroU64::new(value).unwrap()
}

/// `REGION_LEN` zeros that are never freed.
pub fn memory() -> NonNull<u8> {
    #[repr(align(256))]
    struct Aligned([u8; REGION_LEN]);
    NonNull::from(&mut forever(Aligned([0; REGION_LEN])).0).cast()
}

pub fn region<C: Cache>(memory: NonNull<u8>, cache: C) -> Region<C> {
    // SAFETY: every caller passes what `memory` gave.
    unsafe { Region::from_raw(REGION, memory, REGION_LEN, cache) }
}

pub fn lender<C: Cache, B: Lend>(run: u64) -> Lender<C, B> {
    Lender::new(LINK, epoch(run))
}

pub fn borrower<C: Cache>(run: u64, memory: NonNull<u8>, cache: C) -> Borrower<C> {
    let table = forever(Table::new());
    let mut borrower = Borrower::new(LINK, epoch(run), MESSAGE_LEN, table);
    // SAFETY: the only peer is a real lender on this thread.
    unsafe { borrower.add_region(region(memory, cache)) }.unwrap();
    borrower
}

/// `len` dense bytes.
pub fn bytes(len: usize) -> Layout {
    Layout::row_major(DType::U8, &[len]).unwrap()
}

#[track_caller]
pub fn kind<T: Debug>(result: Result<T, impl Into<Error>>) -> ErrorKind {
    result.map_err(Into::into).unwrap_err().kind()
}

/// Coherent memory that still insists on whole lines.
#[derive(Clone, Copy, Debug)]
pub struct Lines(pub usize);

impl Cache for Lines {
    fn line_size(&self) -> usize {
        self.0
    }

    unsafe fn clean(&mut self, _: NonNull<u8>, _: usize) -> Result<(), i32> {
        Ok(())
    }

    unsafe fn invalidate(&mut self, _: NonNull<u8>, _: usize) -> Result<(), i32> {
        Ok(())
    }
}

pub struct Rig<C: Cache = Coherent, B: Lend = Carved> {
    pub memory: NonNull<u8>,
    pub lender: Lender<C, B>,
    pub borrower: Borrower<C>,
    /// The lender's region, which `pump` registers once it has connected.
    pub waiting: Option<Region<C>>,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(Coherent, Coherent)
    }
}

impl<C: Cache, B: Lend> Rig<C, B> {
    /// Both ends, connected, in epoch 10 (the lender) and 20.
    pub fn with(lenders: C, borrowers: C) -> Self {
        let memory = memory();
        Self::connect(memory, lenders, borrower(20, memory, borrowers))
    }

    pub fn connect(memory: NonNull<u8>, cache: C, borrower: Borrower<C>) -> Self {
        let mut rig = Self {
            memory,
            lender: lender(10),
            borrower,
            waiting: Some(region(memory, cache)),
        };
        rig.pump();
        assert!(rig.lender.is_connected() && rig.borrower.is_connected());
        rig
    }

    pub fn restart_lender_with(&mut self, run: u64, cache: C) {
        (self.lender, self.waiting) = (lender(run), Some(region(self.memory, cache)));
    }

    /// Registers the lender's region, if it waits and the lender has connected.
    pub fn register(&mut self) {
        if let Some(region) = self.waiting.take_if(|_| self.lender.is_connected()) {
            // SAFETY: the only peer is a real borrower on this thread.
            unsafe { self.lender.add_region(region) }.unwrap();
        }
    }

    /// Carries messages both ways until neither end has one, and gives the refusals.
    pub fn pump(&mut self) -> Vec<ErrorKind> {
        let mut refusals = Vec::new();
        for _ in 0..100 {
            let refusal = if let Some(message) = self.lender.poll() {
                self.borrower.receive(&message).err()
            } else if let Some(message) = self.borrower.poll().unwrap() {
                self.lender.receive(&message).err()
            } else {
                self.register();
                return refusals;
            };
            refusals.extend(refusal.map(|error| error.kind()));
        }
        panic!("the ends never fall silent: {refusals:?}");
    }

    /// Delivers a call, whose message is kept for good so that its tensors can be.
    pub fn deliver(&mut self, message: &[u8]) -> loan::Call<'static, 'static> {
        self.borrower
            .receive(forever(message.to_vec()))
            .unwrap()
            .unwrap()
    }

    /// Takes a ticket back, once all that is due has been carried.
    #[track_caller]
    pub fn home(&mut self, ticket: Ticket) -> Returned<B, 4> {
        self.pump();
        self.lender.take(ticket).unwrap().expect("still lent")
    }

    pub fn is_out(&mut self, ticket: Ticket) -> bool {
        self.pump();
        self.lender.take(ticket).unwrap().is_none()
    }
}

impl<C: Cache> Rig<C> {
    pub fn carve(&mut self, contents: &[u8]) -> Carved {
        let mut buffer = self.lender.carve(REGION, contents.len(), 16).unwrap();
        buffer.copy_from_slice(contents);
        buffer
    }

    /// Lends `contents` writable in a call of their own.
    pub fn lend(&mut self, contents: &[u8]) -> (Ticket, Vec<u8>) {
        let (buffer, mut out) = (self.carve(contents), [0; MESSAGE_LEN]);
        let mut draft = self.lender.call(&mut out, b"").unwrap();
        draft.write(buffer, &bytes(contents.len()), None).unwrap();
        let (ticket, message) = draft.finish();
        (ticket, message.to_vec())
    }

    /// Checks that a whole call goes through.
    #[track_caller]
    pub fn assert_works(&mut self) {
        let (ticket, message) = self.lend(&[1, 2]);
        let mut call = self.deliver(&message);
        *call
            .take()
            .unwrap()
            .view_mut::<u8>()
            .unwrap()
            .get_mut(&[1])
            .unwrap() = 9;
        call.reply(Status::OK);
        let mut returned = self.home(ticket);
        assert_eq!(returned.status(), Status::OK);
        let buffer = returned.next().unwrap();
        assert_eq!(*buffer, [1, 9]);
        self.lender.free(buffer).unwrap();
    }
}
