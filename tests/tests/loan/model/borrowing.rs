//! The application at the borrower's end.

use dlport::ErrorKind;
use dlport::loan::{Borrowed, Coherent, Responder, Status};

use super::{User, WEIGHTS, World, pattern};
use crate::rig::{self, Borrower};

/// A handle from call `.0`. Each is let go on its own, in any order.
struct Held(usize, Handle);

enum Handle {
    Tensor(Box<Borrowed<'static>>),
    Responder(Responder<'static>),
}

impl Held {
    fn user(&self) -> Option<User> {
        let Handle::Tensor(tensor) = &self.1 else {
            return None;
        };
        let bytes = tensor.raw_view().as_bytes().unwrap().as_ptr_range();
        let bytes = bytes.start.addr()..bytes.end.addr();
        Some(User {
            who: "borrower",
            bytes,
            writes: !tensor.is_read_only(),
        })
    }
}

pub struct Borrowing {
    pub epoch: u64,
    borrower: Borrower,
    held: Vec<Held>,
}

impl Borrowing {
    pub fn boot(world: &World, epoch: u64) -> Self {
        Self {
            epoch,
            borrower: rig::borrower(epoch, world.memory, Coherent),
            held: Vec::new(),
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn users(&self) -> impl Iterator<Item = User> {
        self.held.iter().filter_map(Held::user)
    }

    /// Each of `users`, with the run of the lender that its tensor came from.
    pub fn users_by_lender(&self, world: &World) -> impl Iterator<Item = (u64, User)> {
        (self.held.iter()).filter_map(|held| Some((world.calls[held.0].lender_epoch, held.user()?)))
    }

    pub fn receive(&mut self, world: &mut World, message: &[u8]) {
        let was_connected = self.borrower.is_connected();
        match self.borrower.receive(message).map_err(|error| error.kind()) {
            Ok(Some(mut call)) => {
                let number = usize::from_le_bytes(call.note().try_into().unwrap());
                let fate = &mut world.calls[number];
                assert!(
                    !fate.accepted && !fate.home,
                    "call {number} was accepted, but {fate:?}"
                );
                fate.accepted = true;
                while call.remaining() > 0 {
                    let tensor = Box::new(call.take_shared().unwrap());
                    self.held.push(Held(number, Handle::Tensor(tensor)));
                }
                self.held
                    .push(Held(number, Handle::Responder(call.into_responder())));
            }
            Ok(None) | Err(ErrorKind::NotStanding { .. }) => {}
            Err(ErrorKind::StaleMessage { .. }) => world.note("old sequence refused"),
            Err(ErrorKind::StaleEpoch { .. }) => world.note("old epoch refused"),
            Err(other) => panic!("the borrower refused a real message: {other}"),
        }
        if was_connected && !self.borrower.is_connected() && self.is_busy() {
            world.note("held across a lender's restart");
        }
    }

    pub fn poll(&mut self, world: &mut World) -> bool {
        self.borrower
            .poll()
            .unwrap()
            .map(|message| world.to_lender.send(&message))
            .is_some()
    }

    /// Lets go of one handle. A tensor must still hold what was lent.
    pub fn finish_one(&mut self, world: &mut World) {
        let Some(index) = world.rng.choice(0..self.held.len()) else {
            return;
        };
        let Held(number, handle) = self.held.swap_remove(index);
        let mut tensor = match handle {
            Handle::Tensor(tensor) => tensor,
            Handle::Responder(responder) => return responder.reply(Status::new(0, number as i64)),
        };
        let contents = tensor.raw_view().as_bytes().unwrap();
        if contents.len() == 8 {
            assert_eq!(contents, &WEIGHTS[8..]);
            return world.note("part read");
        }
        assert_eq!(contents, pattern(number));
        if let Ok(mut output) = tensor.view_mut::<u8>() {
            output.iter_mut().for_each(|byte| *byte = !*byte);
        }
    }
}
