//! A slot's consumer lets go on another thread.

use dlport::{Error, ErrorKind, Export, Imported, Offer, Slot, Versioned, ViewMut};
use loom::thread::{self, JoinHandle};
use loom_atomic::model;

use crate::memory::{Allocation, Memory};
use crate::{Outcomes, fresh_static, wait};

#[derive(Debug)]
struct Frame {
    byte: &'static mut [u8],
    memory: Memory,
    _allocation: Allocation,
}

impl Frame {
    /// Also gives a test for whether it has been dropped.
    fn new(memory: Memory) -> (Self, impl Fn() -> bool) {
        let (allocation, is_freed) = Allocation::new(memory);
        let frame = Self {
            // SAFETY: each model makes one frame of a memory.
            byte: unsafe { memory.first_byte() },
            memory,
            _allocation: allocation,
        };
        (frame, is_freed)
    }
}

impl Export<8> for Frame {
    fn offer(&mut self) -> Result<Offer<'_, 8>, Error> {
        // This runs while the slot is filled, so it stands for those writes too.
        self.memory.overwrite();
        Ok(ViewMut::from_slice(self.byte, &[1])?.into())
    }
}

/// On a thread of its own, imports the tensor, adds one to it and deletes it.
pub fn consume(memory: Memory, tensor: Versioned) -> JoinHandle<()> {
    thread::spawn(move || {
        // SAFETY: the pointer is a live export, and nothing else will delete it.
        let mut tensor = unsafe { Imported::from_raw(tensor.into_raw()) }.unwrap();
        // SAFETY: the exporter leaves the byte alone until the deleter runs, as loom checks.
        unsafe { tensor.assume_exclusive() };
        let byte = tensor.view_mut().unwrap().into_slice().unwrap();
        memory.write(byte, memory.read(byte) + 1);
    })
}

#[test]
fn the_exporter_reclaims_what_was_written_and_exports_again() {
    model(|| {
        let (memory, mut exporter) = (Memory::new(), fresh_static(Slot::new()).claim());
        let (mut frame, is_freed) = Frame::new(memory);
        for round in 1..=3 {
            consume(memory, exporter.export(frame).unwrap());
            frame = wait(|| exporter.reclaim());
            assert_eq!(memory.read(frame.byte), round);
        }
        assert!(exporter.reclaim().is_none() && !is_freed());
    });
}

#[test]
fn the_slot_is_busy_until_its_owner_is_reclaimed() {
    model(|| {
        let (memory, mut exporter) = (Memory::new(), fresh_static(Slot::new()).claim());
        consume(memory, exporter.export(Frame::new(memory).0).unwrap());
        let refused = exporter.export(Frame::new(Memory::new()).0).unwrap_err();
        assert_eq!(refused.error().kind(), ErrorKind::SlotBusy);
        wait(|| (!exporter.is_lent()).then_some(()));
        assert_eq!(memory.read(exporter.reclaim().unwrap().byte), 1);
    });
}

#[test]
fn a_dropped_exporter_frees_the_owner_only_after_the_consumer() {
    static FREED: Outcomes = Outcomes::new();
    model(|| {
        let (memory, mut exporter) = (Memory::new(), fresh_static(Slot::new()).claim());
        let (frame, is_freed) = Frame::new(memory);
        let consumer = consume(memory, exporter.export(frame).unwrap());
        drop(exporter);
        consumer.join().unwrap();
        FREED.record(is_freed());
    });
    assert!(FREED.went_both_ways());
}
