//! A real lender and borrower over a link that loses, repeats and reorders, with restarts.
//!
//! The oracle is a ledger of what each application has done. It knows nothing of slots or sequences.

#![no_main]

mod borrowing;
mod ledger;
mod lending;

use dlport_fuzz::Input;
use dlport_fuzz::lent::{LINES, Memory};

use borrowing::Borrowing;
use ledger::Ledger;
use lending::Lending;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (input, memory) = (&mut Input::new(bytes), Memory::default());
    let mut world = World {
        lending: Lending::boot(1, &memory),
        borrowing: Borrowing::boot(2, &memory),
        ledger: Ledger::default(),
        to_borrower: Channel::default(),
        to_lender: Channel::default(),
    };
    if !input.one_in(4) {
        world.carry_all();
    }
    while !input.is_empty() {
        world.step(input, &memory);
        world
            .lending
            .check(&mut world.ledger, world.borrowing.epoch);
    }
    world.check_recovery();
});

/// One direction of the link.
#[derive(Default)]
pub struct Channel {
    /// Everything ever sent, any of which may turn up again.
    sent: Vec<Box<[u8]>>,
    /// How many of those have been delivered in order, or lost.
    passed: usize,
}

impl Channel {
    pub fn send(&mut self, message: &[u8]) {
        self.sent.push(message.into());
    }

    fn next(&mut self) -> Option<&[u8]> {
        let message = self.sent.get(self.passed)?;
        self.passed += 1;
        Some(message)
    }

    fn next_with_faults(&mut self, input: &mut Input<'_>) -> Option<&[u8]> {
        match input.below(8) {
            0..5 => self.next(),
            5 => self.next().and(None),
            _ => {
                let window = input.pick(&[4, self.sent.len().max(1)]);
                self.sent
                    .iter()
                    .nth_back(input.below(window))
                    .map(|message| &**message)
            }
        }
    }
}

struct World<'m> {
    lending: Lending<'m>,
    borrowing: Borrowing,
    ledger: Ledger,
    to_borrower: Channel,
    to_lender: Channel,
}

impl<'m> World<'m> {
    fn step(&mut self, input: &mut Input<'_>, memory: &'m Memory) {
        let Self {
            lending,
            borrowing,
            ledger,
            to_borrower,
            to_lender,
        } = self;
        match input.below(48) {
            0..7 => {
                if let Some(message) = to_borrower.next_with_faults(input) {
                    borrowing.receive(message, ledger);
                }
            }
            7..12 => {
                if let Some(message) = to_lender.next_with_faults(input) {
                    lending.receive(message, ledger);
                }
            }
            12..16 => borrowing.poll(to_lender),
            16..19 => lending.poll(to_borrower),
            19..24 => borrowing.let_go(input, ledger),
            24..28 => lending.call(input, ledger, to_borrower),
            28..31 => lending.take_home(ledger),
            31 => lending.stand(ledger, to_borrower),
            32 => lending.recall(input.below(4), ledger),
            33 | 34 => lending.lender.sync(),
            35 => lending.release(1 + input.below(borrowing.epoch as usize) as u64, ledger),
            36 | 37 => self.carry_all(),
            38 => {
                let dead = borrowing.epoch;
                borrowing.crash(ledger);
                *borrowing = Borrowing::boot(dead + 1, memory);
                if input.one_in(3) {
                    lending.disconnect(1 + input.below(dead as usize) as u64);
                }
            }
            39 => lending.restart(ledger),
            // Several steps in one, so that a short input uses each slot many times.
            40..44 => {
                lending.call(input, ledger, to_borrower);
                self.carry_all();
            }
            44 | 45 => self.settle(),
            46 => {
                for message in to_borrower.sent.iter().rev().take(1 + input.below(16)) {
                    borrowing.receive(message, ledger);
                }
            }
            _ => {
                for message in to_lender.sent.iter().rev().take(1 + input.below(16)) {
                    lending.receive(message, ledger);
                }
            }
        }
    }

    /// Carries messages faithfully until neither end has any.
    fn carry_all(&mut self) {
        for _ in 0..10_000 {
            self.lending.poll(&mut self.to_borrower);
            self.borrowing.poll(&mut self.to_lender);
            if let Some(message) = self.to_borrower.next() {
                self.borrowing.receive(message, &mut self.ledger);
            } else if let Some(message) = self.to_lender.next() {
                self.lending.receive(message, &mut self.ledger);
            } else {
                return;
            }
            self.lending.check(&mut self.ledger, self.borrowing.epoch);
        }
        panic!("the ends never fall silent");
    }

    /// Finishes all work, and takes back what that brings home.
    fn settle(&mut self) {
        self.carry_all();
        while self.borrowing.is_busy() {
            self.borrowing
                .let_go(&mut Input::new(&[]), &mut self.ledger);
            self.carry_all();
        }
        self.lending.release(self.borrowing.epoch, &mut self.ledger);
        self.lending.take_home(&mut self.ledger);
    }

    /// With the faults over, one sync brings every buffer home, and the next call succeeds.
    fn check_recovery(&mut self) {
        (0..4).for_each(|nth| self.lending.recall(nth, &self.ledger));
        self.lending.lender.sync();
        self.settle();
        assert_eq!(
            (
                self.lending.lender.tickets().count(),
                self.lending.home.len()
            ),
            (0, LINES)
        );

        let number = self.ledger.0.len();
        self.lending.call(
            &mut Input::new(&[]),
            &mut self.ledger,
            &mut self.to_borrower,
        );
        self.settle();
        assert!(self.ledger.0[number].is_home && self.ledger.0[number].answer.is_some());
    }
}
