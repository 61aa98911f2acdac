//! Cache upkeep, against a simulated write-back cache on each side.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{cell::RefCell, ptr::NonNull, rc::Rc};

use dlport::loan::{Cache, Status};
use dlport::{Error, ErrorKind};
use dlport_tests::forever;

use crate::rig::{self, MESSAGE_LEN, REGION, REGION_LEN, Rig, bytes, kind};

const LINE: usize = 32;

/// The memory behind both caches, and a record of the hooks.
#[derive(Debug, Default)]
struct Bus {
    ram: Vec<u8>,
    hooks: Vec<String>,
    /// The number of the hook call that does nothing.
    left_out: Option<usize>,
    failing: bool,
    /// The number of the hook call that panics.
    panicking: Option<usize>,
}

/// The worst write-back cache: it holds every line, refills one as soon as it is invalidated, and
/// writes one back only when told to.
#[derive(Clone, Debug)]
struct WriteBack {
    side: &'static str,
    /// What this side's processor reads and writes.
    lines: NonNull<u8>,
    /// Each line as it was last filled or written back. A line that differs is dirty.
    unchanged: Rc<RefCell<Vec<u8>>>,
    bus: Rc<RefCell<Bus>>,
}

impl WriteBack {
    fn new(side: &'static str, bus: &Rc<RefCell<Bus>>) -> Self {
        let unchanged = Rc::new(RefCell::new(vec![0; REGION_LEN]));
        Self {
            side,
            lines: rig::memory(),
            unchanged,
            bus: bus.clone(),
        }
    }

    /// Calls `act` with the cached, the unchanged and the RAM copy of each line in a range.
    fn each_line(&self, offset: usize, len: usize, act: fn(&mut [u8], &mut [u8], &mut [u8])) {
        assert!(offset.is_multiple_of(LINE) && len.is_multiple_of(LINE) && len > 0);
        let (mut unchanged, mut bus) = (self.unchanged.borrow_mut(), self.bus.borrow_mut());
        for at in (offset..offset + len).step_by(LINE) {
            let (unchanged, ram) = (&mut unchanged[at..][..LINE], &mut bus.ram[at..][..LINE]);
            // SAFETY: the line is in bounds, as the slices above are. No test holds a reference
            // into the memory while a hook runs.
            act(
                unsafe { self.lines.add(at).cast::<[u8; LINE]>().as_mut() },
                unchanged,
                ram,
            );
        }
    }

    fn write_back(cached: &mut [u8], unchanged: &mut [u8], ram: &mut [u8]) {
        if cached != unchanged {
            ram.copy_from_slice(cached);
            unchanged.copy_from_slice(cached);
        }
    }

    fn refill(cached: &mut [u8], unchanged: &mut [u8], ram: &mut [u8]) {
        cached.copy_from_slice(ram);
        unchanged.copy_from_slice(ram);
    }

    /// Writes back a range's dirty lines, as the cache may at any time.
    fn evict(&self, offset: usize, len: usize) {
        self.each_line(offset, len, Self::write_back);
    }

    /// Records a hook call, and gives its offset unless it is the one left out.
    fn hook(&self, name: &str, start: NonNull<u8>, len: usize) -> Result<Option<usize>, i32> {
        let mut bus = self.bus.borrow_mut();
        if bus.failing {
            return Err(-5);
        }
        assert_ne!(bus.panicking, Some(bus.hooks.len()));
        let offset = start.addr().get() - self.lines.addr().get();
        let is_left_out = bus.left_out == Some(bus.hooks.len());
        bus.hooks
            .push(format!("{} {name} {offset}+{len}", self.side));
        Ok((!is_left_out).then_some(offset))
    }
}

impl Cache for WriteBack {
    fn line_size(&self) -> usize {
        LINE
    }

    unsafe fn clean(&mut self, start: NonNull<u8>, len: usize) -> Result<(), i32> {
        if let Some(offset) = self.hook("clean", start, len)? {
            self.each_line(offset, len, Self::write_back);
        }
        Ok(())
    }

    unsafe fn invalidate(&mut self, start: NonNull<u8>, len: usize) -> Result<(), i32> {
        if let Some(offset) = self.hook("invalidate", start, len)? {
            self.each_line(offset, len, Self::refill);
        }
        Ok(())
    }
}

/// A rig whose ends see the memory only through their caches, and the lender's cache.
fn cached_rig(bus: &Rc<RefCell<Bus>>) -> (Rig<WriteBack>, WriteBack) {
    bus.borrow_mut().ram = vec![0; REGION_LEN];
    let (ours, theirs) = (
        WriteBack::new("lender", bus),
        WriteBack::new("borrower", bus),
    );
    // An end that is dropped with its region in use leaks the hooks, as it must.
    forever((ours.clone(), theirs.clone()));
    // In the first line is a byte that the processor wrote before, and in the second is one from the
    // borrower of an earlier run.
    // SAFETY: the byte is in the lender's memory, which is not yet registered.
    unsafe { ours.lines.write(0xC1) };
    bus.borrow_mut().ram[LINE] = 0xB0;
    let borrower = rig::borrower(1, theirs.lines, theirs);
    (Rig::connect(ours.lines, ours.clone(), borrower), ours)
}

/// Adds weights to a DMA-filled input and an accumulator, and says whether every value was right.
fn inference(bus: &Rc<RefCell<Bus>>) -> Result<bool, Error> {
    let (mut rig, cache) = cached_rig(bus);
    let mut carve = || rig.lender.carve(REGION, 64, 1);
    let (mut weights, mut input, mut output) = (carve()?, carve()?, carve()?);
    let right = (weights[0], weights[LINE]) == (0xC1, 0xB0);
    let mut out = [0; MESSAGE_LEN];

    weights.fill(1);
    let (weights, message) = rig.lender.stand(&mut out, weights)?;
    rig.borrower.receive(message)?;

    input.fill(0xDD);
    let filling = rig.lender.begin_dma(input)?;
    let offset = filling.memory().addr().get() - rig.memory.addr().get();
    bus.borrow_mut().ram[offset..][..64].fill(20);
    cache.evict(offset, 64);
    let mut input = rig.lender.end_dma(filling)?;
    input[5] += 10;
    output.fill(100);

    let mut draft = rig.lender.call(&mut out, b"")?;
    draft.part(weights, &bytes(60).with_byte_offset(4)?, None)?;
    draft.read(input, &bytes(60).with_byte_offset(3)?, None)?;
    draft.write(output, &bytes(60), None)?;
    let (ticket, message) = draft.finish();

    let mut call = rig.deliver(message);
    let (weights, input, mut output) = (call.take()?, call.take()?, call.take()?);
    let terms = weights.view::<u8>()?.iter().zip(input.view::<u8>()?.iter());
    for (sum, (weight, value)) in output.view_mut::<u8>()?.iter_mut().zip(terms) {
        *sum = sum.wrapping_add(*weight).wrapping_add(*value);
    }
    drop((weights, input, output, call));

    let output = rig.home(ticket).last().unwrap();
    let expected = (0..60).map(|index| if index == 2 { 131 } else { 121 });
    Ok(right && output[..60].iter().copied().eq(expected))
}

#[test]
fn the_hooks_run_at_these_moments_and_each_is_needed() {
    let bus = Rc::default();
    assert_eq!(inference(&bus), Ok(true));
    let hooks = bus.take().hooks;
    let expected = [
        "lender clean 0+4096",
        "lender invalidate 0+4096",
        // The weights, once: their part costs nothing below.
        "lender clean 0+64",
        "borrower invalidate 0+64",
        // DMA.
        "lender clean 64+64",
        "lender invalidate 64+64",
        // The call and its reply.
        "lender clean 64+64",
        "lender clean 128+64",
        "borrower invalidate 64+64",
        "borrower invalidate 128+64",
        "borrower clean 128+64",
        "lender invalidate 128+64",
    ];
    assert_eq!(hooks, expected);
    for (number, hook) in hooks.iter().enumerate() {
        let bus = Rc::new(RefCell::new(Bus {
            left_out: Some(number),
            ..Bus::default()
        }));
        assert_eq!(inference(&bus), Ok(false), "without hook {number}, {hook}");
    }
}

#[test]
fn a_borrower_cleans_before_it_welcomes_a_new_lender() {
    let bus = Rc::default();
    let (mut rig, cache) = cached_rig(&bus);
    let (_, message) = rig.lend(&[1]);
    let mut tensor = rig.deliver(&message).take().unwrap();
    rig.restart_lender_with(11, cache);
    rig.pump();
    *tensor.view_mut::<u8>().unwrap().get_mut(&[0]).unwrap() = 2;
    drop(tensor);
    rig.pump();
    assert_eq!(*rig.lender.carve(REGION, 1, 1).unwrap(), [2]);
}

#[test]
fn a_failing_hook_loses_nothing() {
    let bus = Rc::default();
    let (mut rig, _) = cached_rig(&bus);
    let fail = |failing| bus.borrow_mut().failing = failing;
    let failed = ErrorKind::CacheFailed { code: -5 };

    let region = rig.lender.remove_region(REGION).unwrap();
    fail(true);
    // SAFETY: this is the region that the rig registered.
    let refused = unsafe { rig.lender.add_region(region) }.unwrap_err();
    assert_eq!(refused.error().kind(), failed);
    fail(false);
    rig.waiting = Some(refused.into_inner());
    rig.register();

    let buffer = rig.carve(&[1]);
    fail(true);
    let refused = rig.lender.stand(&mut [0; 80], buffer).unwrap_err();
    assert_eq!(refused.error().kind(), failed);
    let refused = rig.lender.begin_dma(refused.into_inner()).unwrap_err();
    fail(false);
    let filling = rig.lender.begin_dma(refused.into_inner()).unwrap();
    fail(true);
    let refused = rig.lender.end_dma(filling).unwrap_err();
    fail(false);
    assert_eq!(*rig.lender.end_dma(refused.into_inner()).unwrap(), [1]);

    let (ticket, message) = rig.lend(&[1]);
    fail(true);
    assert_eq!(kind(rig.borrower.receive(&message)), failed);
    fail(false);
    assert_eq!(rig.home(ticket).status(), failed.into());

    let (ticket, message) = rig.lend(&[1]);
    let mut call = rig.deliver(&message);
    *call
        .take()
        .unwrap()
        .view_mut::<u8>()
        .unwrap()
        .get_mut(&[0])
        .unwrap() = 2;
    call.reply(Status::OK);
    fail(true);
    assert_eq!(kind(rig.borrower.poll()), failed);
    fail(false);
    rig.pump();
    fail(true);
    assert_eq!(kind(rig.lender.take(ticket)), failed);
    fail(false);
    assert_eq!(*rig.home(ticket).next().unwrap(), [2]);
}

#[test]
fn a_hook_that_unwinds_leaves_the_borrower_holding_nothing() {
    let bus = Rc::default();
    let (mut rig, _) = cached_rig(&bus);
    let (buffers, mut out) = ([rig.carve(&[1]), rig.carve(&[2])], [0; MESSAGE_LEN]);
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    for buffer in buffers {
        draft.write(buffer, &bytes(1), None).unwrap();
    }
    let (ticket, message) = draft.finish();

    let second = bus.borrow().hooks.len() + 1;
    bus.borrow_mut().panicking = Some(second);
    assert!(catch_unwind(AssertUnwindSafe(|| drop(rig.borrower.receive(message)))).is_err());
    bus.borrow_mut().panicking = None;
    assert_eq!(rig.home(ticket).status(), ErrorKind::CallLost.into());
    assert!(rig.borrower.remove_region(REGION).is_ok());
}
