//! Random use of both ends over a link that loses, repeats and reorders, with restarts.
//!
//! The test keeps its own account of who may touch each byte, from the handles that safe code holds.

mod borrowing;
mod lending;

use std::{collections::BTreeMap, ops::Range, ptr::NonNull};

use fastrand::Rng;

use self::{borrowing::Borrowing, lending::Lending};
use crate::rig;

const STEPS: usize = 100_000;
const STEPS_BETWEEN_CALM: usize = 500;
const BUFFERS: usize = 10;
const BUFFER_LEN: usize = 16;

/// Someone who may touch a range of addresses.
#[derive(Clone)]
struct User {
    who: &'static str,
    bytes: Range<usize>,
    writes: bool,
}

/// One direction of the link.
#[derive(Default)]
struct Channel {
    in_flight: Vec<Vec<u8>>,
    /// Everything ever sent, any of which may turn up again.
    history: Vec<Vec<u8>>,
}

impl Channel {
    fn send(&mut self, message: &[u8]) {
        self.in_flight.push(message.to_vec());
        self.history.push(message.to_vec());
    }

    /// Some message in flight, or none if it was lost, or one from the past.
    fn faulty_receive(&mut self, rng: &mut Rng) -> Option<Vec<u8>> {
        let fate = rng.u32(..100);
        if fate < 20 || self.in_flight.is_empty() {
            let window = [4, 40, 400, usize::MAX][rng.usize(..4)];
            return rng
                .choice(&self.history[self.history.len().saturating_sub(window)..])
                .cloned();
        }
        let message = self.in_flight.remove(rng.usize(..self.in_flight.len()));
        (fate >= 30).then_some(message)
    }
}

/// What both applications and the link share.
struct World {
    rng: Rng,
    memory: NonNull<u8>,
    to_borrower: Channel,
    to_lender: Channel,
    /// How often each thing of interest has happened.
    events: BTreeMap<&'static str, usize>,
    /// The fate of each call so far, by its number.
    calls: Vec<Fate>,
    /// Transfers on an earlier lender's loans. They go on until the new one registers its region.
    inherited: Vec<User>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Fate {
    lender_epoch: u64,
    accepted: bool,
    home: bool,
}

impl World {
    fn note(&mut self, event: &'static str) {
        *self.events.entry(event).or_default() += 1;
    }
}

struct Model {
    world: World,
    lending: Lending,
    borrowing: Borrowing,
    /// Transfers that a dead borrower started, and that go on, each with its epoch.
    hardware: Vec<(u64, User)>,
}

impl Model {
    fn new(seed: u64) -> Self {
        let world = World {
            rng: Rng::with_seed(seed),
            memory: rig::memory(),
            to_borrower: Channel::default(),
            to_lender: Channel::default(),
            events: BTreeMap::new(),
            calls: Vec::new(),
            inherited: Vec::new(),
        };
        let (lending, borrowing) = (Lending::boot(1), Borrowing::boot(&world, 1));
        Self {
            world,
            lending,
            borrowing,
            hardware: Vec::new(),
        }
    }

    fn step(&mut self) {
        let Self {
            world,
            lending,
            borrowing,
            ..
        } = self;
        match world.rng.u32(..1000) {
            0..250 => {
                if let Some(message) = world.to_borrower.faulty_receive(&mut world.rng) {
                    borrowing.receive(world, &message);
                }
            }
            250..450 => {
                if let Some(message) = world.to_lender.faulty_receive(&mut world.rng) {
                    lending.receive(world, &message);
                }
            }
            450..570 => drop(borrowing.poll(world)),
            570..650 => drop(lending.poll(world)),
            650..760 => borrowing.finish_one(world),
            760..860 => lending.call(world),
            860..950 => lending.take_home(world),
            950..965 => lending.stand_or_recall(world),
            965..985 => lending.lender.sync(),
            985..993 => {
                let epoch = borrowing.epoch.saturating_sub(world.rng.u64(..3)).max(1);
                self.stop_hardware(epoch);
            }
            993..996 => self.restart_borrower(),
            996 => {
                lending.lender.disconnect(rig::epoch(borrowing.epoch));
                self.restart_borrower();
            }
            _ => self.restart_lender(),
        }
    }

    fn restart_borrower(&mut self) {
        self.world.note("borrower restarted");
        for (lender_epoch, user) in Vec::from_iter(self.borrowing.users_by_lender(&self.world)) {
            let user = User {
                who: "hardware",
                ..user
            };
            if lender_epoch == self.lending.epoch {
                self.hardware.push((self.borrowing.epoch, user));
            } else {
                self.world.inherited.push(user);
            }
        }
        self.borrowing = Borrowing::boot(&self.world, self.borrowing.epoch + 1);
    }

    fn restart_lender(&mut self) {
        self.world.note("lender restarted");
        let hardware = self.hardware.drain(..).map(|(_, user)| user);
        self.world.inherited.extend(hardware);
        self.lending = Lending::boot(self.lending.epoch + 1);
    }

    /// Stops what the dead borrowers up to `epoch` started, and leaves that of later ones going.
    fn stop_hardware(&mut self, epoch: u64) {
        self.hardware.retain(|(started_by, _)| *started_by > epoch);
        // SAFETY: the old borrowers' tensors were dropped with them, and the line above stops the rest.
        unsafe { self.lending.lender.release_quarantine(rig::epoch(epoch)) };
    }

    /// No byte has a writer and another user.
    fn check_users(&self) {
        let hardware = self
            .hardware
            .iter()
            .map(|(_, user)| user)
            .chain(&self.world.inherited);
        let users = self.lending.users().chain(self.borrowing.users());
        let users: Vec<_> = users.chain(hardware.cloned()).collect();
        for (index, one) in users.iter().enumerate() {
            for other in &users[..index] {
                let overlap =
                    one.bytes.start < other.bytes.end && other.bytes.start < one.bytes.end;
                assert!(
                    !(overlap && (one.writes || other.writes)),
                    "{} and {} share {:x?}",
                    one.who,
                    other.who,
                    one.bytes
                );
            }
        }
    }

    /// Carries every message in order, until all work is done and nothing more is sent.
    fn settle(&mut self) {
        for _ in 0..1000 {
            let Self {
                world,
                lending,
                borrowing,
                ..
            } = self;
            if !world.to_borrower.in_flight.is_empty() {
                let message = world.to_borrower.in_flight.remove(0);
                borrowing.receive(world, &message);
            } else if !world.to_lender.in_flight.is_empty() {
                let message = world.to_lender.in_flight.remove(0);
                lending.receive(world, &message);
            } else if borrowing.is_busy() {
                borrowing.finish_one(world);
            } else if !lending.poll(world) && !borrowing.poll(world) {
                return;
            }
            self.check_users();
        }
        panic!("the ends never fall silent");
    }

    /// With the faults over, one sync brings every buffer home, and the next call works.
    fn check_calm(&mut self) {
        self.lending.recall(&mut self.world);
        self.lending.lender.sync();
        self.settle();
        self.stop_hardware(self.borrowing.epoch);
        self.lending.take_home(&mut self.world);
        assert_eq!(
            (
                self.lending.lender.tickets().count(),
                self.lending.home.len()
            ),
            (0, BUFFERS)
        );

        let succeeded = self
            .world
            .events
            .get("succeeded")
            .map_or(1, |count| count + 1);
        self.lending.call(&mut self.world);
        self.settle();
        self.lending.take_home(&mut self.world);
        assert_eq!(self.world.events["succeeded"], succeeded);
    }
}

/// The bytes that call `number` lends to be read. The borrower writes their complement.
fn pattern(number: usize) -> [u8; BUFFER_LEN] {
    (number as u128)
        .wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835)
        .to_le_bytes()
}

const WEIGHTS: [u8; BUFFER_LEN] = *b"standing weights";

#[test]
fn no_byte_has_a_writer_and_another_user_and_every_buffer_comes_home() {
    let seed = std::env::var("DLPORT_SEED").map_or(4, |seed| seed.parse().unwrap());
    let mut model = Model::new(seed);
    for step in 1..=STEPS {
        model.step();
        model.check_users();
        if step % STEPS_BETWEEN_CALM == 0 {
            model.check_calm();
        }
    }
    let events = model.world.events;
    println!("{events:#?}");
    for event in [
        "succeeded",
        "lost",
        "half written",
        "part read",
        "recalled",
        "old sequence refused",
        "old epoch refused",
        "late reply refused",
        "held across a lender's restart",
        "borrower restarted",
        "lender restarted",
    ] {
        assert!(
            events.get(event) >= Some(&20),
            "{event} is too rare to have been tested"
        );
    }
}
