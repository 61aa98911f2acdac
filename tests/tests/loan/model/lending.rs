//! The application at the lender's end.

use std::collections::HashMap;

use dlport::ErrorKind;
use dlport::loan::{Carved, Coherent, LoanState, Ticket};

use super::{BUFFER_LEN, BUFFERS, Fate, User, WEIGHTS, World, pattern};
use crate::rig::{self, Lender, MESSAGE_LEN, REGION, bytes};

pub struct Lending {
    pub epoch: u64,
    pub lender: Lender,
    /// The buffers that this end may write at any moment.
    pub home: Vec<Carved>,
    carved: bool,
    standing: Option<Ticket>,
    numbers: HashMap<Ticket, usize>,
}

impl Lending {
    pub fn boot(epoch: u64) -> Self {
        let lender = rig::lender(epoch);
        Self {
            epoch,
            lender,
            home: Vec::new(),
            carved: false,
            standing: None,
            numbers: HashMap::new(),
        }
    }

    pub fn users(&self) -> impl Iterator<Item = User> {
        self.home.iter().map(|buffer| {
            let start = buffer.as_ptr().addr();
            User {
                who: "lender",
                bytes: start..start + BUFFER_LEN,
                writes: true,
            }
        })
    }

    pub fn receive(&mut self, world: &mut World, message: &[u8]) {
        match self.lender.receive(message).map_err(|error| error.kind()) {
            Ok(_) | Err(ErrorKind::StaleEpoch { .. }) => {}
            Err(ErrorKind::StaleMessage { .. }) => world.note("late reply refused"),
            Err(other) => panic!("the lender refused a real message: {other}"),
        }
        // A new lender takes its memory as soon as it is allowed to.
        if !self.carved && self.lender.is_connected() {
            self.carved = true;
            world.inherited.clear();
            // SAFETY: the line above stops all hardware that works on an earlier lender's loans.
            unsafe { self.lender.add_region(rig::region(world.memory, Coherent)) }.unwrap();
            let carve = |_| self.lender.carve(REGION, BUFFER_LEN, 1).unwrap();
            self.home.extend((0..BUFFERS).map(carve));
            world
                .calls
                .iter_mut()
                .for_each(|earlier| earlier.home = true);
        }
    }

    pub fn poll(&mut self, world: &mut World) -> bool {
        self.lender
            .poll()
            .map(|message| world.to_borrower.send(&message))
            .is_some()
    }

    /// Lends an output, and perhaps an input and a part of the weights before it.
    pub fn call(&mut self, world: &mut World) {
        let (number, mut out) = (world.calls.len(), [0; MESSAGE_LEN]);
        let Ok(mut draft) = self.lender.call(&mut out, &number.to_le_bytes()) else {
            return;
        };
        if let Some(weights) = self.standing.filter(|_| world.rng.bool()) {
            // It is refused if the loan has ended without our noticing yet.
            let _ = draft.part(weights, &bytes(8).with_byte_offset(8).unwrap(), None);
        }
        for writable in [false, true].into_iter().skip(world.rng.usize(..2)) {
            let mut buffer = self.home.swap_remove(world.rng.usize(..self.home.len()));
            buffer.copy_from_slice(&pattern(number));
            match writable {
                true => draft.write(buffer, &bytes(BUFFER_LEN), None).unwrap(),
                false => draft.read(buffer, &bytes(BUFFER_LEN), None).unwrap(),
            }
        }
        let (ticket, message) = draft.finish();
        world.to_borrower.send(message);
        world.calls.push(Fate {
            lender_epoch: self.epoch,
            ..Fate::default()
        });
        self.numbers.insert(ticket, number);
    }

    pub fn stand_or_recall(&mut self, world: &mut World) {
        if self.standing.is_some() {
            return self.recall(world);
        }
        let Some(mut weights) = self.home.pop() else {
            return;
        };
        weights.copy_from_slice(&WEIGHTS);
        match self.lender.stand(&mut [0; MESSAGE_LEN], weights) {
            Ok((ticket, message)) => {
                self.standing = Some(ticket);
                world.to_borrower.send(message);
            }
            Err(refused) => self.home.push(refused.into_inner()),
        }
    }

    pub fn recall(&mut self, world: &mut World) {
        if let Some(ticket) = self.standing.take() {
            self.lender.recall(ticket).unwrap();
            world.note("recalled");
        }
    }

    /// Takes back all that is home, checks it, and writes over it.
    pub fn take_home(&mut self, world: &mut World) {
        for (ticket, state) in Vec::from_iter(self.lender.tickets()) {
            let returned = self.lender.take(ticket).unwrap();
            assert_eq!(returned.is_some(), state == LoanState::Home);
            let Some(returned) = returned else { continue };
            let (status, half_written) = (returned.status(), returned.may_be_half_written());
            let mut buffers = Vec::from_iter(returned);
            self.standing.take_if(|standing| *standing == ticket);

            if let Some(number) = self.numbers.remove(&ticket) {
                world.calls[number].home = true;
                let (output, accepted) = (buffers.last().unwrap(), world.calls[number].accepted);
                if half_written {
                    world.note("half written");
                } else if status.is_ok() {
                    assert_eq!(status.value(), number as i64);
                    assert_eq!(**output, pattern(number).map(|byte| !byte));
                    world.note("succeeded");
                } else {
                    assert!(!accepted && **output == pattern(number), "{status}");
                    world.note(if status == ErrorKind::CallLost.into() {
                        "lost"
                    } else {
                        "refused"
                    });
                }
            }
            buffers.iter_mut().for_each(|buffer| buffer.fill(0xEE));
            self.home.append(&mut buffers);
        }
    }
}
