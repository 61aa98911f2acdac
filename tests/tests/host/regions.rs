//! Mapping, sharing out and unmapping memory, and its cache hooks.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::{mem, ptr::NonNull};

use dlport::loan::{Cache, Coherent, Status};
use dlport::{DType, ErrorKind};
use dlport_std::host::Call;

use crate::rig::{LEN, Link, NOW, bytes, room};

#[test]
fn nothing_is_mapped_until_a_borrower_has_answered() {
    let mut link = Link::new();
    let not_connected = Some(ErrorKind::NotConnected);
    assert_eq!(
        link.host.wait_connected(NOW).unwrap_err().kind(),
        not_connected
    );
    assert_eq!(link.map(Coherent).unwrap_err().kind(), not_connected);
    link.carry();
    assert_eq!(link.host.wait_connected(NOW).unwrap().calls(), 4);
    assert_eq!(room(&link.map(Coherent).unwrap()), 4);
}

#[test]
fn a_region_starts_at_its_offset_and_ends_within_the_file() {
    let mut link = Link::new();
    link.carry();
    // SAFETY: nothing else uses the file, and the borrower is lent nothing.
    let map = |offset, len| unsafe { link.host.map(3, &link.file, offset, len, Coherent) };
    assert_eq!(
        map(512, LEN).unwrap_err().to_string(),
        "cannot map 1024 bytes at 512 as region 3: the file has only 1024 bytes"
    );
    let region = map(512, 512).unwrap();
    let _tensor = bytes(&region, &[42]);
    let mut first = [0];
    std::os::unix::fs::FileExt::read_exact_at(&link.file, &mut first, 512).unwrap();
    assert_eq!((first, room(&region)), ([42], 1));
    let kind = map(0, 256).unwrap_err().kind();
    assert_eq!(kind, Some(ErrorKind::RegionConflict { id: 3 }));
}

#[test]
fn freed_space_is_joined_zeroed_and_used_again() {
    let (_link, region) = Link::connected();
    let [first, second, third, _last] = [(); 4].map(|()| bytes(&region, &[0xFF; 256]));
    let (address, export) = (second.as_ptr(), second.into_versioned().unwrap());
    drop(third);
    let error = region.zeros(DType::U8, &[257]).unwrap_err().to_string();
    assert_eq!(
        error,
        "cannot make uint8[257] in region 0: the region has no room for 257 bytes"
    );
    drop(export);
    let joined = region.zeros(DType::U8, &[512]).unwrap();
    assert_eq!(joined.as_ptr(), address);
    assert_eq!(joined.as_slice::<u8>().unwrap(), [0; 512]);
    assert_eq!(first.as_slice::<u8>().unwrap(), [0xFF; 256]);
    assert!(region.zeros(DType::U8, &[isize::MAX as usize]).is_err());
}

#[test]
fn a_region_is_unmapped_once_its_tensors_are_gone() {
    let (link, region) = Link::connected();
    let empty = region.zeros(DType::F32, &[0]).unwrap();
    let region = region.unmap().unwrap_err().into_inner();
    drop(empty);
    region.unmap().unwrap();
    assert_eq!(room(&link.map(Coherent).unwrap()), 4);
}

/// Notes the length of each clean as positive, and of each invalidate as negative.
#[derive(Clone, Default)]
struct Recorder {
    calls: Arc<Mutex<Vec<isize>>>,
    is_broken: Arc<AtomicBool>,
}

impl Recorder {
    fn note(&self, len: isize) -> Result<(), i32> {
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
}
