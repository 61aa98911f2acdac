//! Cache hooks: when they run, and when they fail or panic.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{mem, ptr::NonNull, thread};

use dlport::loan::{Cache, Status};
use dlport::{DType, ErrorKind, Layout};
use dlport_std::host::{Call, Region};

use crate::rig::{Link, NOW, bytes, read, room, round_trip};

/// Notes the length of each clean as positive, and of each invalidate as negative.
#[derive(Clone, Default)]
struct Recorder {
    calls: Arc<Mutex<Vec<isize>>>,
    is_broken: Arc<AtomicBool>,
    panics_once: Arc<AtomicBool>,
}

impl Recorder {
    fn note(&self, len: isize) -> Result<(), i32> {
        assert!(!self.panics_once.swap(false, Relaxed), "the hook breaks");
        self.calls.lock().unwrap().push(len);
        if self.is_broken.load(Relaxed) {
            Err(5)
        } else {
            Ok(())
        }
    }

    fn take(&self) -> Vec<isize> {
        mem::take(&mut self.calls.lock().unwrap())
    }
}

impl Cache for Recorder {
    fn line_size(&self) -> usize {
        512
    }

    unsafe fn clean(&mut self, _: NonNull<u8>, len: usize) -> Result<(), i32> {
        self.note(len as isize)
    }

    unsafe fn invalidate(&mut self, _: NonNull<u8>, len: usize) -> Result<(), i32> {
        self.note(-(len as isize))
    }
}

#[test]
fn hooks_run_for_each_loan_but_not_for_parts_of_a_standing_one() {
    let (mut link, cache) = (Link::new(), Recorder::default());
    link.carry();
    let region = link.map(cache.clone()).unwrap();
    assert_eq!((cache.take(), room(&region)), (vec![1024, -1024], 2));

    let weights = bytes(&region, &[1, 2]);
    let _standing = link.host.stand(&weights).unwrap();
    assert_eq!(cache.take(), [512]);
    let call = Call::new(b"").read(&weights.select(0, 1).unwrap(), None);
    let (mut ticket, call) = link.lend(call.write(bytes(&region, &[3]), None));
    assert_eq!(cache.take(), [512]);

    call.reply(Status::OK);
    link.carry();
    cache.is_broken.store(true, Relaxed);
    let kind = ticket.wait(NOW).unwrap_err().kind();
    assert_eq!(kind, Some(ErrorKind::CacheFailed { code: 5 }));
    cache.is_broken.store(false, Relaxed);
    assert_eq!(ticket.wait(NOW).unwrap().unwrap().count(), 1);
    assert_eq!(cache.take(), [-512, -512]);
    link.keep_lending();
}

fn recorded() -> (Link, Region, Recorder) {
    let (mut link, cache) = (Link::new(), Recorder::default());
    link.carry();
    let region = link.map(cache.clone()).unwrap();
    cache.take();
    (link, region, cache)
}

#[test]
fn any_view_of_a_standing_import_is_a_part() {
    let (mut link, region, cache) = recorded();
    let all = round_trip(bytes(&region, &[0, 1, 2, 3, 4, 5]));
    let weights = all.slice(0, 1..5, 1).unwrap().reshape(&[2, 2]).unwrap();
    let _standing = link.host.stand(&weights).unwrap();
    cache.take();
    for (view, values, cleans) in [
        (weights.select(0, 1), &[3, 4][..], 0),
        (weights.permute(&[1, 0]), &[1, 3, 2, 4], 0),
        (weights.flip(0), &[3, 4, 1, 2], 0),
        // These stick out of the loan.
        (all.slice(0, 3.., 1), &[3, 4, 5], 1),
        (all.slice(0, ..2, 1), &[0, 1], 1),
    ] {
        let (ticket, mut call) = link.lend(Call::new(b"").read(&view.unwrap(), None));
        assert_eq!(read(&call.take().unwrap()), values);
        assert!(link.finish(ticket, call).status().is_ok());
        assert_eq!(cache.take().len(), cleans, "{values:?}");
    }
    link.keep_lending();
}

#[test]
fn a_frame_that_dma_fills_is_lent_in_place() {
    let (mut link, region, cache) = recorded();
    let layout = Layout::row_major(DType::U8, &[2]).unwrap();
    let frame = region.tensor_at(600, &layout).unwrap();
    let refused = link.host.begin_dma(frame.clone()).unwrap_err();
    assert_eq!(refused.error().kind(), ErrorKind::NotExclusive);
    drop(refused);
    let neighbour = region.tensor_at(512, &layout).unwrap_err().kind();
    assert_eq!(neighbour, Some(ErrorKind::RegionInUse { id: 0 }));

    let filling = link.host.begin_dma(frame).unwrap();
    assert_eq!((cache.take(), filling.memory().len()), (vec![512], 512));
    link.poke(601, 9);
    cache.is_broken.store(true, Relaxed);
    let filling = link.host.end_dma(filling).unwrap_err().into_inner();
    cache.is_broken.store(false, Relaxed);
    let frame = link.host.end_dma(filling).unwrap();
    assert_eq!(cache.take(), [-512, -512]);
    let (_ticket, mut call) = link.lend(Call::new(b"").read(&frame, None));
    assert_eq!(read(&call.take().unwrap()), [0, 9]);
    link.keep_lending();
}

#[test]
fn a_hook_that_panics_has_failed_and_nothing_more() {
    let (mut link, region, cache) = recorded();
    let call = Call::new(b"").write(bytes(&region, &[7]), None);
    cache.panics_once.store(true, Relaxed);
    let refused = link.host.submit(call).unwrap_err();
    let failed = ErrorKind::CacheFailed { code: i32::MIN };
    assert_eq!(refused.error().kind(), failed);

    // The output was not dropped, and a wake-up does not end a wait.
    let (mut ticket, mut call) = link.lend(refused.into_inner());
    assert_eq!(read(&call.take().unwrap()), [7]);
    let (started, timeout) = (Instant::now(), Duration::from_millis(50));
    thread::scope(|scope| {
        let waiter = scope.spawn(|| assert!(ticket.wait(timeout).unwrap().is_none()));
        while !waiter.is_finished() {
            link.host.sync();
            thread::sleep(timeout / 10);
        }
    });
    assert!(started.elapsed() >= timeout);

    link.carry();
    drop(ticket);
    cache.panics_once.store(true, Relaxed);
    call.reply(Status::OK);
    link.carry();
    link.host.sync();
    assert_eq!(room(&region), 2);
}

#[test]
fn the_line_size_is_asked_once() {
    /// Says 0 the first time, and 1 after that.
    #[derive(Default)]
    struct Fickle(AtomicBool);

    impl Cache for Fickle {
        fn line_size(&self) -> usize {
            self.0.swap(true, Relaxed).into()
        }

        unsafe fn clean(&mut self, _: NonNull<u8>, _: usize) -> Result<(), i32> {
            Ok(())
        }

        unsafe fn invalidate(&mut self, _: NonNull<u8>, _: usize) -> Result<(), i32> {
            Ok(())
        }
    }

    let mut link = Link::new();
    link.carry();
    let refusal = link.map(Fickle::default()).unwrap_err().kind();
    assert_eq!(refusal, Some(ErrorKind::NotPowerOfTwo { align: 0 }));
}
