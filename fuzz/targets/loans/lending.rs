//! The application at the lender's end.

use std::num::NonZeroU64;

use dlport::loan::{Lender, LoanState, Ticket};
use dlport::{DType, Layout};
use dlport_fuzz::lent::{Buffer, LINE, LINES, LINK, Lines, Memory, take_drops};
use dlport_fuzz::{Input, reached};

use crate::Channel;
use crate::ledger::{Ledger, Loan, Tensor, pattern};

pub struct Lending<'m> {
    pub lender: Lender<Lines, Buffer, 4, 4>,
    pub home: Vec<Buffer>,
    epoch: u64,
    memory: &'m Memory,
    has_region: bool,
    /// The numbers of the loans that this run has made and not taken back.
    out: Vec<usize>,
}

fn nonzero(epoch: u64) -> NonZeroU64 {
    NonZeroU64::new(epoch).unwrap()
}

impl<'m> Lending<'m> {
    pub fn boot(epoch: u64, memory: &'m Memory) -> Self {
        Self {
            lender: Lender::new(LINK, nonzero(epoch)),
            home: Vec::new(),
            epoch,
            memory,
            has_region: false,
            out: Vec::new(),
        }
    }

    /// Each buffer that is home is dropped once with the old run, and no other is ever dropped.
    pub fn restart(&mut self, ledger: &Ledger) {
        let mut expected = [0; LINES];
        self.home
            .iter()
            .for_each(|buffer| expected[buffer.line] += 1);
        for (ticket, _) in self
            .lender
            .tickets()
            .filter(|&(_, state)| state == LoanState::Home)
        {
            let number = self.number(ticket, ledger);
            let own = ledger.0[number]
                .tensors
                .iter()
                .filter(|tensor| tensor.owner == number);
            own.for_each(|tensor| expected[tensor.line] += 1);
        }
        *self = Self::boot(self.epoch + 1, self.memory);
        assert_eq!(take_drops(), expected);
    }

    fn number(&self, ticket: Ticket, ledger: &Ledger) -> usize {
        *self
            .out
            .iter()
            .find(|&&number| ledger.0[number].ticket == ticket)
            .unwrap()
    }

    /// No buffer has been dropped, no ticket lost, and nothing that is in use is called home.
    pub fn check(&self, ledger: &mut Ledger, borrower_epoch: u64) {
        assert!(take_drops() == [0; LINES]);
        assert_eq!(self.lender.tickets().count(), self.out.len());
        for (ticket, state) in self.lender.tickets() {
            let number = self.number(ticket, ledger);
            let loan = &mut ledger.0[number];
            if state == LoanState::Quarantined {
                assert!(ticket.borrower_epoch().get() < borrower_epoch, "{loan:?}");
                loan.was_quarantined = true;
            }
            assert!(
                state != LoanState::Home || (loan.handles == 0 && !loan.is_pinned),
                "{loan:?}"
            );
        }
    }

    pub fn poll(&mut self, channel: &mut Channel) {
        while let Some(message) = self.lender.poll() {
            channel.send(&message);
        }
    }

    pub fn receive(&mut self, message: &[u8], ledger: &mut Ledger) {
        if let Err(error) = self.lender.receive(message) {
            // A stale epoch or sequence.
            assert!(matches!(error.code(), 104 | 106), "{error}");
        }
        if self.has_region || !self.lender.is_connected() {
            return;
        }
        for earlier in &mut ledger.0 {
            assert_eq!(
                earlier.handles, 0,
                "welcomed while the borrower holds {earlier:?}"
            );
            earlier.is_home = true;
        }
        self.has_region = true;
        // SAFETY: the memory outlives `self`, and nothing of an earlier run is held.
        unsafe {
            self.lender.add_region(self.memory.region()).unwrap();
            self.home
                .extend((0..LINES).map(|line| self.memory.buffer(line)));
        }
        self.home
            .iter_mut()
            .for_each(|buffer| buffer.bytes().fill(0xEE));
    }

    /// Drafts a call of up to three buffers and perhaps a part, and then sends or cancels it.
    pub fn call(&mut self, input: &mut Input<'_>, ledger: &mut Ledger, channel: &mut Channel) {
        let (number, mut out, mut tensors) = (ledger.0.len(), [0; 496], Vec::new());
        let has_room = self.lender.is_connected() && self.out.len() < 4;
        let draft = self.lender.call(&mut out, &number.to_le_bytes());
        assert_eq!(draft.is_ok(), has_room);
        let Ok(mut draft) = draft else { return };
        let layout = Layout::row_major(DType::U8, &[LINE]).unwrap();
        for _ in 0..input.pick(&[1, 1, 2, 3]) {
            let mut buffer = self.home.swap_remove(self.home.len() - 1 - input.below(3));
            *buffer.bytes() = pattern(number);
            let is_writable = !input.one_in(3);
            tensors.push(Tensor {
                line: buffer.line,
                is_writable,
                owner: number,
            });
            match is_writable {
                true => draft.write(buffer, &layout, None).unwrap(),
                false => draft.read(buffer, &layout, None).unwrap(),
            }
        }
        let lines = Vec::from_iter(tensors.iter().map(|tensor| tensor.line));
        let mut standing = self
            .out
            .iter()
            .map(|&out| &ledger.0[out])
            .filter(|loan| loan.is_standing);
        // A part is refused once its loan has been recalled or has ended.
        if let Some(whole) = standing.nth(input.below(2))
            && draft.part(whole.ticket, &layout, None).is_ok()
        {
            tensors.push(whole.tensors[0]);
        }
        if input.one_in(8) {
            let first = self.home.len();
            self.home.extend(draft.cancel());
            return assert!(
                self.home[first..]
                    .iter()
                    .map(|buffer| buffer.line)
                    .eq(lines)
            );
        }
        let (ticket, message) = draft.finish();
        channel.send(message);
        self.out.push(number);
        ledger.0.push(Loan::new(ticket, tensors, false));
    }

    pub fn stand(&mut self, ledger: &mut Ledger, channel: &mut Channel) {
        let Some(mut buffer) = self.home.pop() else {
            return;
        };
        let (number, line) = (ledger.0.len(), buffer.line);
        *buffer.bytes() = pattern(number);
        match self.lender.stand(&mut [0; 80], buffer) {
            Ok((ticket, message)) => {
                channel.send(message);
                self.out.push(number);
                let whole = Tensor {
                    line,
                    is_writable: false,
                    owner: number,
                };
                ledger.0.push(Loan::new(ticket, vec![whole], true));
            }
            Err(refused) => self.home.push(refused.into_inner()),
        }
    }

    /// Recalls the `nth` loan that is out, which works only if it is a standing one.
    pub fn recall(&mut self, nth: usize, ledger: &Ledger) {
        if let Some(loan) = self.out.get(nth).map(|&number| &ledger.0[number]) {
            assert_eq!(self.lender.recall(loan.ticket).is_ok(), loan.is_standing);
        }
    }

    pub fn disconnect(&mut self, epoch: u64) {
        self.lender.disconnect(nonzero(epoch));
    }

    /// Stops the hardware of the dead borrowers up to `epoch`.
    pub fn release(&mut self, epoch: u64, ledger: &mut Ledger) {
        for loan in &mut ledger.0 {
            loan.is_pinned &= loan.ticket.borrower_epoch().get() > epoch;
        }
        let expected = Vec::from_iter(self.lender.tickets().map(|(ticket, state)| match state {
            LoanState::Quarantined if ticket.borrower_epoch().get() <= epoch => {
                (ticket, LoanState::Home)
            }
            _ => (ticket, state),
        }));
        // SAFETY: a borrower that died dropped its tensors, and its hardware is only in the ledger.
        unsafe { self.lender.release_quarantine(nonzero(epoch)) };
        assert!(self.lender.tickets().eq(expected));
    }

    /// Takes back all that is home, checks its status and contents, and writes over it.
    pub fn take_home(&mut self, ledger: &mut Ledger) {
        for (ticket, state) in Vec::from_iter(self.lender.tickets()) {
            let (number, returned) = (
                self.number(ticket, ledger),
                self.lender.take(ticket).unwrap(),
            );
            assert_eq!(returned.is_some(), state == LoanState::Home);
            let Some(mut returned) = returned else {
                continue;
            };
            assert!(self.lender.take(ticket).is_err());
            self.out.retain(|&out| out != number);
            let loan = &mut ledger.0[number];
            loan.is_home = true;

            let status = returned.status();
            let writes = loan.tensors.iter().any(|tensor| tensor.is_writable);
            assert_eq!(
                returned.may_be_half_written(),
                loan.was_quarantined && writes
            );
            if loan.was_quarantined {
                assert_eq!(status.code(), 129);
                reached!("a loan back from quarantine");
            } else if loan.is_accepted {
                assert_eq!(
                    (Some(status), returned.note()),
                    (loan.answer, &pattern(number)[..])
                );
                if loan.tensors.iter().any(|tensor| tensor.owner != number) {
                    reached!("a finished call with a part");
                }
            } else {
                // Lost, recalled, or refused for a part of a loan that does not stand.
                let other = if loan.is_standing { 0 } else { 124 };
                assert!(
                    [127, other].contains(&status.code()) && returned.note().is_empty(),
                    "{status}"
                );
                reached!("a lost call");
            }
            for tensor in loan.tensors.iter().filter(|tensor| tensor.owner == number) {
                let mut buffer = returned.next().unwrap();
                assert_eq!(buffer.line, tensor.line);
                let was_written = tensor.is_writable && loan.is_accepted;
                let expected = pattern(number).map(|byte| if was_written { !byte } else { byte });
                assert!(*buffer.bytes() == expected || (was_written && loan.was_quarantined));
                buffer.bytes().fill(0xEE);
                self.home.push(buffer);
            }
            assert!(returned.next().is_none());
        }
    }
}
