//! Registering regions, and who keeps their memory alive.

use std::{ptr::NonNull, sync::Arc};

use dlport::ErrorKind;
use dlport::loan::{
    Borrower, Cache, Carved, Coherent, Lend, Lender, Owning, Region, Status, Table,
};
use dlport_tests::forever;

use crate::rig::{self, LINK, Lines, MESSAGE_LEN, REGION, Rig, bytes, epoch, kind};

#[test]
fn a_buffer_outside_every_region_is_handed_back() {
    let (mut ours, mut theirs) = (Rig::new(), Rig::new());
    let (stray, mut out) = (theirs.carve(&[1]), [0; MESSAGE_LEN]);
    let foreign = ErrorKind::ForeignBuffer {
        address: stray.as_ptr().addr(),
    };
    let refused = ours.lender.stand(&mut out, stray).unwrap_err();
    assert_eq!(refused.error().kind(), foreign);
    let refused = ours.lender.free(refused.into_inner()).unwrap_err();
    assert_eq!(refused.error().kind(), foreign);
    let filling = theirs.lender.begin_dma(refused.into_inner()).unwrap();
    let refused = ours.lender.end_dma(filling).unwrap_err();
    assert_eq!(refused.error().kind(), foreign);
    assert_eq!(*theirs.lender.end_dma(refused.into_inner()).unwrap(), [1]);
}

#[test]
fn a_bad_region_is_handed_back() {
    let mut lender: Lender<Lines, Carved, 1, 1, 2> = Lender::new(LINK, epoch(1));
    let mut peer = rig::borrower(1, rig::memory(), Coherent);
    peer.receive(&lender.poll().unwrap()).unwrap();
    lender.receive(&peer.poll().unwrap().unwrap()).unwrap();
    let mut add = |id, offset, len, line| {
        // SAFETY: the range is within fresh memory that is never freed, and nothing is lent.
        unsafe {
            let memory = NonNull::slice_from_raw_parts(rig::memory().add(offset), len).as_mut();
            let added = lender.add_region(Region::new(id, memory, Lines(line)));
            added.map_err(|refused| (refused.error().kind(), refused.into_inner().id()))
        }
    };
    assert_eq!(
        add(1, 0, 96, 48),
        Err((ErrorKind::NotPowerOfTwo { align: 48 }, 1))
    );
    assert_eq!(
        add(1, 0, 96, 0),
        Err((ErrorKind::NotPowerOfTwo { align: 0 }, 1))
    );
    assert_eq!(
        add(1, 16, 96, 32),
        Err((ErrorKind::SharedCacheLine { line: 32 }, 1))
    );
    assert_eq!(
        add(1, 0, 100, 32),
        Err((ErrorKind::SharedCacheLine { line: 32 }, 1))
    );
    assert_eq!(add(1, 0, 96, 32), Ok(()));
    assert_eq!(
        add(1, 0, 96, 32),
        Err((ErrorKind::RegionConflict { id: 1 }, 1))
    );
    assert_eq!(add(2, 0, 96, 32), Ok(()));
    assert_eq!(
        add(3, 0, 96, 32),
        Err((ErrorKind::TableFull { capacity: 2 }, 3))
    );

    let mut rig = Rig::new();
    // SAFETY: the rig's memory is never freed, and the region is refused.
    let alias = unsafe {
        rig.borrower
            .add_region(Region::from_raw(1, rig.memory, 1, Coherent))
    };
    assert_eq!(kind(alias), ErrorKind::RegionConflict { id: REGION });
}

#[test]
fn regions_come_and_go_but_not_while_in_use() {
    let mut rig = Rig::new();
    let in_use = ErrorKind::RegionInUse { id: REGION };
    let (ticket, message) = rig.lend(&[1]);
    let call = rig.deliver(&message);
    assert_eq!(kind(rig.lender.remove_region(REGION)), in_use);
    assert_eq!(kind(rig.borrower.remove_region(REGION)), in_use);
    call.reply(Status::OK);
    let buffer = rig.home(ticket).next().unwrap();
    let borrowers = rig.borrower.remove_region(REGION).unwrap();
    assert_eq!(kind(rig.lender.remove_region(REGION)), in_use);
    rig.lender.free(buffer).unwrap();
    let lenders = rig.lender.remove_region(REGION).unwrap();
    assert_eq!(
        kind(rig.lender.remove_region(REGION)),
        ErrorKind::UnknownRegion { id: REGION }
    );

    // SAFETY: these are the regions that the rig registered.
    unsafe {
        rig.lender.add_region(lenders).unwrap();
        rig.borrower.add_region(borrowers).unwrap();
    }
    rig.assert_works();
}

#[test]
fn a_dropped_endpoint_drops_an_owner_only_if_its_memory_is_unused() {
    // How far the loan has got, and whether the lender's and the borrower's owner must survive.
    for (stage, survivors) in [
        ("carved", (true, false)),
        ("held", (true, true)),
        ("let go", (true, false)),
        ("freed", (false, false)),
    ] {
        let (memory, owners) = (rig::memory(), forever([Arc::new(()), Arc::new(())]));
        let mut table = Table::new();
        let mut borrower: Borrower<_> = Borrower::new(LINK, epoch(1), MESSAGE_LEN, &mut table);
        let mut lender: Lender<_> = Lender::new(LINK, epoch(1));
        borrower.receive(&lender.poll().unwrap()).unwrap();
        lender.receive(&borrower.poll().unwrap().unwrap()).unwrap();
        // SAFETY: the memory is never freed, and only these two use it.
        unsafe {
            let region = |n: usize| {
                Region::from_raw(0, memory, 64, Owning::new(Coherent, owners[n].clone()))
            };
            lender.add_region(region(0)).unwrap();
            borrower.add_region(region(1)).unwrap();
        }

        let (buffer, mut out) = (lender.carve(0, 1, 1).unwrap(), [0; MESSAGE_LEN]);
        let mut held = None;
        match stage {
            "carved" => {}
            "freed" => lender.free(buffer).unwrap(),
            _ => {
                let mut draft = lender.call(&mut out, b"").unwrap();
                draft.write(buffer, &bytes(1), None).unwrap();
                let mut call = borrower.receive(draft.finish().1).unwrap().unwrap();
                held = call.take_shared().ok().filter(|_| stage == "held");
            }
        }
        drop((lender, borrower));
        let survives = |n: usize| Arc::strong_count(&owners[n]) == 2;
        assert_eq!((survives(0), survives(1)), survivors, "{stage}");
        drop(held);
    }
}

#[test]
fn one_endpoint_takes_regions_of_several_kinds() {
    type Any = Box<dyn Cache>;
    let mut rig = Rig::<Any>::with(Box::new(Coherent), Box::new(Coherent));
    let (fixed, owner) = (rig::memory(), Arc::new(()));
    let without_a_heap: &'static mut dyn Cache = forever(Lines(32));
    let owning = Owning::new(Lines(64), owner.clone());
    // SAFETY: both are fresh memory that is never freed, and none of it is lent.
    unsafe {
        let fixed = NonNull::slice_from_raw_parts(fixed, 256).as_mut();
        let fixed = Region::<Any>::new(1, fixed, Box::new(without_a_heap));
        let vendors = Region::<Any>::from_raw(2, rig::memory(), 256, Box::new(owning));
        rig.lender.add_region(fixed).unwrap();
        rig.lender.add_region(vendors).unwrap();
    }
    for (id, line) in [(REGION, 1), (1, 32), (2, 64)] {
        let buffer = rig.lender.carve(id, 1, 1).unwrap();
        assert_eq!(buffer.memory().len(), line);
        rig.lender.free(buffer).unwrap();
    }
    let memory = rig.lender.remove_region(1).unwrap().memory();
    assert_eq!(memory, NonNull::slice_from_raw_parts(fixed, 256));
    assert_eq!(Arc::strong_count(&owner), 2);
    drop(rig);
    assert_eq!(Arc::strong_count(&owner), 1);
}
