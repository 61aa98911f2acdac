//! A host and a borrower, with the messages between them under a test's control.

use std::os::{fd::AsRawFd, unix::fs::FileExt};
use std::sync::mpsc::{self, Receiver};
use std::{fs::File, num::NonZeroU64, ptr, ptr::NonNull, time::Duration};

use dlport::loan::{self, Borrower, Coherent, Status, Table};
use dlport::{DType, ErrorKind};
use dlport_std::Tensor;
use dlport_std::host::{Call, Host, Region, Reply, Ticket};
use dlport_tests::forever;

/// Four tensors of up to 256 bytes fill a region.
pub const LEN: usize = 1024;
pub const LINK: u32 = 7;
pub const NOW: Duration = Duration::ZERO;
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn memory() -> File {
    let folder = xshell::Shell::new().unwrap().create_temp_dir().unwrap();
    let file = File::create_new(folder.path().join("memory")).unwrap();
    file.set_len(LEN as u64).unwrap();
    file
}

/// A borrower of four calls, with `file` as region 0.
pub fn borrower(epoch: u64, file: &File) -> Borrower<'static, Coherent, 4> {
    let table = forever(Table::new());
    let mut borrower = Borrower::new(LINK, NonZeroU64::new(epoch).unwrap(), 496, table);
    let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
    // SAFETY: the mapping is never undone, and only this borrower and its host use the file.
    unsafe {
        let start = libc::mmap(ptr::null_mut(), LEN, access, libc::MAP_SHARED, fd, 0);
        assert_ne!(start, libc::MAP_FAILED);
        let start = NonNull::new(start.cast()).unwrap();
        (borrower.add_region(loan::Region::from_raw(0, start, LEN, Coherent))).unwrap();
    }
    borrower
}

pub struct Link {
    pub host: Host,
    pub sent: Receiver<Vec<u8>>,
    pub borrower: Borrower<'static, Coherent, 4>,
    pub file: File,
}

impl Link {
    /// Both ends, before any message has crossed.
    pub fn new() -> Self {
        let (sender, sent) = mpsc::channel();
        let send = move |message: &[u8]| drop(sender.send(message.to_vec()));
        let file = memory();
        Self {
            host: Host::new(LINK, NonZeroU64::MIN, send),
            sent,
            borrower: borrower(1, &file),
            file,
        }
    }

    pub fn connected() -> (Self, Region) {
        let mut link = Self::new();
        link.carry();
        let region = link.map(Coherent).unwrap();
        (link, region)
    }

    pub fn map(&self, cache: impl loan::Cache + Send) -> Result<Region, dlport_std::Error> {
        // SAFETY: only the link's two ends use the file.
        unsafe { self.host.map(0, &self.file, 0, LEN, cache) }
    }

    /// The host's next message, if it has one to send.
    pub fn next_sent(&self) -> Option<Vec<u8>> {
        assert!(self.host.flush(PATIENCE));
        self.sent.try_recv().ok()
    }

    /// Carries messages both ways until none is left, and gives the calls that arrived.
    pub fn carry(&mut self) -> Vec<loan::Call<'static, 'static>> {
        let mut calls = Vec::new();
        loop {
            while let Some(message) = self.borrower.poll().unwrap() {
                self.host.receive(&message).unwrap();
            }
            let Some(message) = self.next_sent() else {
                return calls;
            };
            calls.extend(self.borrower.receive(forever(message)).ok().flatten());
        }
    }

    /// Submits a call, and gives it as both ends see it.
    pub fn lend(&mut self, call: Call) -> (Ticket, loan::Call<'static, 'static>) {
        let ticket = self.host.submit(call).unwrap();
        (ticket, self.carry().pop().expect("the call arrives"))
    }

    pub fn finish(&mut self, mut ticket: Ticket, call: loan::Call<'_, '_>) -> Reply {
        call.reply(Status::OK);
        self.carry();
        ticket.wait(NOW).unwrap().expect("the reply arrives")
    }

    /// Ends a test that has loans out. Dropping the host would leak them, as it must.
    pub fn keep_lending(self) {
        forever(self);
    }

    /// Writes as the borrower's hardware would.
    pub fn poke(&self, offset: u64, byte: u8) {
        self.file.write_all_at(&[byte], offset).unwrap();
    }
}

pub fn bytes(region: &Region, values: &[u8]) -> Tensor {
    let view = dlport::View::from_slice(values, &[values.len()]).unwrap();
    region.copy_of(&view).unwrap()
}

/// The same memory, after a trip out through DLPack and back.
pub fn round_trip(tensor: Tensor) -> Tensor {
    Tensor::try_from(tensor.into_versioned().unwrap()).unwrap()
}

/// How many more small tensors fit.
pub fn room(region: &Region) -> usize {
    let mut taken = Vec::new();
    loop {
        match region.zeros(DType::U8, &[1]) {
            Ok(tensor) => taken.push(tensor),
            Err(error) => {
                assert_eq!(error.kind(), Some(ErrorKind::RegionFull { len: 1 }));
                return taken.len();
            }
        }
    }
}

/// Every element, in row-major order.
pub fn read(tensor: &loan::Borrowed<'_>) -> Vec<u8> {
    tensor.view::<u8>().unwrap().iter().copied().collect()
}
