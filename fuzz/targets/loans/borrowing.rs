//! The application at the borrower's end.

use std::{mem::ManuallyDrop, num::NonZeroU64};

use dlport::loan::{Borrowed, Borrower, Responder, Status, Table};
use dlport::{ErrorKind, Imported, Versioned};
use dlport_fuzz::Input;
use dlport_fuzz::lent::{LINK, Lines, Memory};

use crate::Channel;
use crate::ledger::{Ledger, Tensor, pattern};

enum Handle {
    Tensor(Box<Borrowed<'static>>, Tensor),
    /// One that only its deleter lets go of.
    Exported(Box<Imported>, Tensor),
    Responder(Responder<'static>),
}

impl Handle {
    /// The loans that it keeps out, if it came from call `number`.
    fn loans(&self, number: usize) -> [usize; 2] {
        match self {
            Self::Tensor(_, tensor) | Self::Exported(_, tensor) => [number, tensor.owner],
            Self::Responder(_) => [number; 2],
        }
    }
}

pub struct Borrowing {
    pub epoch: u64,
    held: Vec<(usize, Handle)>,
    borrower: ManuallyDrop<Borrower<'static, Lines, 4, 4>>,
    table: *mut Table<4, 4>,
}

impl Borrowing {
    pub fn boot(epoch: u64, memory: &Memory) -> Self {
        let table = Box::into_raw(Box::new(Table::new()));
        // SAFETY: `drop` frees the table last. The memory outlives the world, and the only peer is
        // a real lender.
        let borrower = unsafe {
            let mut borrower =
                Borrower::new(LINK, NonZeroU64::new(epoch).unwrap(), 496, &mut *table);
            borrower.add_region(memory.region()).unwrap();
            ManuallyDrop::new(borrower)
        };
        Self {
            epoch,
            held: Vec::new(),
            borrower,
            table,
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn poll(&mut self, channel: &mut Channel) {
        while let Some(message) = self.borrower.poll().unwrap() {
            channel.send(&message);
        }
    }

    pub fn receive(&mut self, message: &[u8], ledger: &mut Ledger) {
        let mut call = match self.borrower.receive(message) {
            Ok(Some(call)) => call,
            Ok(None) => return,
            // A stale epoch or sequence, or a part of a loan that does not stand.
            Err(error) => return assert!(matches!(error.code(), 104 | 106 | 124), "{error}"),
        };
        let number = usize::from_le_bytes(call.note().try_into().unwrap());
        let loan = &mut ledger.0[number];
        assert!(!loan.is_accepted && !loan.is_home, "accepted {loan:?}");
        assert_eq!(loan.ticket.borrower_epoch().get(), self.epoch);
        assert_eq!(call.remaining(), loan.tensors.len());
        loan.is_accepted = true;
        let first = self.held.len();
        for &expected in &loan.tensors {
            let tensor = call.take_shared().unwrap();
            assert_eq!(tensor.is_read_only(), !expected.is_writable);
            assert_eq!(tensor.as_slice::<u8>().unwrap(), pattern(expected.owner));
            self.held
                .push((number, Handle::Tensor(Box::new(tensor), expected)));
        }
        self.held
            .push((number, Handle::Responder(call.into_responder())));
        for kept in self.held[first..]
            .iter()
            .flat_map(|(_, handle)| handle.loans(number))
        {
            assert!(!ledger.0[kept].is_home);
            ledger.0[kept].handles += 1;
        }
    }

    /// Lets go of one handle, or exports it. A tensor must still hold what was lent.
    pub fn let_go(&mut self, input: &mut Input<'_>, ledger: &mut Ledger) {
        if self.held.is_empty() {
            return;
        }
        let (number, handle) = self.held.remove(input.below(self.held.len()));
        let loans = handle.loans(number);
        match handle {
            Handle::Tensor(mut tensor, expected) => {
                assert_eq!(tensor.as_slice::<u8>().unwrap(), pattern(expected.owner));
                if let Ok(output) = tensor.as_mut_slice::<u8>() {
                    output.iter_mut().for_each(|byte| *byte = !*byte);
                }
                if input.one_in(4) {
                    let exported = Imported::try_from(Versioned::export(*tensor).unwrap()).unwrap();
                    return self
                        .held
                        .push((number, Handle::Exported(Box::new(exported), expected)));
                }
            }
            Handle::Exported(tensor, expected) => {
                let written = pattern(expected.owner)
                    .map(|byte| if expected.is_writable { !byte } else { byte });
                assert_eq!(tensor.as_slice::<u8>().unwrap(), written);
            }
            Handle::Responder(mut responder) => {
                responder.set_reply_note(&pattern(number)).unwrap();
                let mut answer = ErrorKind::Unanswered.into();
                if !input.one_in(4) {
                    answer = Status::new(0, number as i64);
                    responder.reply(answer);
                }
                ledger.0[number].answer = Some(answer);
            }
        }
        loans
            .into_iter()
            .for_each(|kept| ledger.0[kept].handles -= 1);
    }

    /// Ends this run. The hardware goes on with all that it held.
    pub fn crash(&mut self, ledger: &mut Ledger) {
        for kept in self
            .held
            .drain(..)
            .flat_map(|(number, handle)| handle.loans(number))
        {
            (ledger.0[kept].handles, ledger.0[kept].is_pinned) = (0, true);
        }
    }
}

impl Drop for Borrowing {
    fn drop(&mut self) {
        self.held.clear();
        // SAFETY: the borrower is not used again, and was the last to refer to the boxed table.
        unsafe {
            ManuallyDrop::drop(&mut self.borrower);
            drop(Box::from_raw(self.table));
        }
    }
}
