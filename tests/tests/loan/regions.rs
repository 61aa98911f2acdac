//! Registering regions, carving them, and who keeps their memory alive.

use std::{ptr::NonNull, sync::Arc};

use dlport::ErrorKind;
use dlport::loan::{Borrower, Cache, Coherent, Lend, Lender, Owning, Region, Status, Table};

use crate::rig::{self, LINK, Lines, MESSAGE_LEN, REGION, REGION_LEN, Rig, bytes, epoch, kind};

/// A handle from another allocator, which says whatever a test needs it to. Nothing is ever read or
/// written through it.
#[derive(Debug)]
struct Piece {
    memory: NonNull<[u8]>,
    exclusive: bool,
}

// SAFETY: the memory is never freed, and nothing on the lender's side touches it.
unsafe impl Lend for Piece {
    fn memory(&self) -> NonNull<[u8]> {
        self.memory
    }

    fn is_exclusive(&mut self) -> bool {
        self.exclusive
    }
}

impl<C: Cache> Rig<C, Piece> {
    fn piece(&self, offset: usize, len: usize) -> Piece {
        let start = self
            .memory
            .map_addr(|address| address.saturating_add(offset));
        Piece {
            memory: NonNull::slice_from_raw_parts(start, len),
            exclusive: true,
        }
    }

    fn lend_piece(&mut self, piece: Piece, writable: bool) -> Result<Vec<u8>, dlport::Error> {
        let (layout, mut out) = (bytes(piece.memory.len()), [0; MESSAGE_LEN]);
        let mut draft = self.lender.call(&mut out, b"")?;
        match writable {
            true => draft.write(piece, &layout, None)?,
            false => draft.read(piece, &layout, None)?,
        }
        Ok(draft.finish().1.to_vec())
    }
}

#[test]
fn both_ends_refuse_overlap_if_either_loan_is_writable() {
    for (first, second) in [(false, false), (false, true), (true, false), (true, true)] {
        for (offset, overlaps) in [(24, false), (25, true), (36, true), (47, true), (48, false)] {
            let refusal = ErrorKind::LoanOverlap {
                offset: offset as u64,
            };
            let expected = (overlaps && (first || second)).then_some(refusal);
            let mut rig = Rig::<_, Piece>::with(Coherent, Coherent);
            let message = rig.lend_piece(rig.piece(32, 16), first).unwrap();
            let _held = rig.deliver(&message);

            let mut forged = rig.lend_piece(rig.piece(200, 8), second).unwrap();
            forged[48] = offset as u8;
            assert_eq!(
                rig.borrower
                    .receive(&forged)
                    .err()
                    .map(|error| error.kind()),
                expected
            );
            let lent = rig.lend_piece(rig.piece(offset, 8), second);
            assert_eq!(lent.err().map(|error| error.kind()), expected);
        }
    }
}

#[test]
fn overlap_is_refused_within_one_call() {
    let mut rig = Rig::<_, Piece>::with(Coherent, Coherent);
    let [input, clash, output] = [0, 4, 8].map(|offset| rig.piece(offset, 8));
    let mut out = [0; MESSAGE_LEN];
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    draft.read(input, &bytes(8), None).unwrap();
    let overlap = ErrorKind::LoanOverlap { offset: 4 };
    assert_eq!(kind(draft.write(clash, &bytes(8), None)), overlap);
    draft.write(output, &bytes(8), None).unwrap();
    let mut forged = draft.finish().1.to_vec();
    forged[88] = 4;
    assert_eq!(kind(rig.borrower.receive(&forged)), overlap);
}

#[test]
fn a_writable_loan_needs_exclusive_whole_lines_on_both_ends() {
    let mut rig = Rig::<_, Piece>::with(Lines(32), Lines(128));
    let shared = Piece {
        exclusive: false,
        ..rig.piece(0, 128)
    };
    assert_eq!(kind(rig.lend_piece(shared, true)), ErrorKind::NotExclusive);
    for (offset, len) in [(16, 32), (32, 48)] {
        let partial = ErrorKind::SharedCacheLine { line: 32 };
        assert_eq!(kind(rig.lend_piece(rig.piece(offset, len), true)), partial);
        assert_eq!(kind(rig.lender.begin_dma(rig.piece(offset, len))), partial);
        let read_only = rig.lend_piece(rig.piece(offset, len), false).unwrap();
        drop(rig.deliver(&read_only));
    }
    let message = rig.lend_piece(rig.piece(256, 64), true).unwrap();
    assert_eq!(
        kind(rig.borrower.receive(&message)),
        ErrorKind::SharedCacheLine { line: 128 }
    );
}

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

    let mut rig = Rig::<_, Piece>::with(Coherent, Coherent);
    let straddling = rig.lend_piece(rig.piece(REGION_LEN - 4, 8), false);
    assert!(matches!(kind(straddling), ErrorKind::ForeignBuffer { .. }));
}

#[test]
fn carved_buffers_are_aligned_padded_and_reused() {
    let mut rig = Rig::<_>::with(Lines(32), Lines(32));
    let base = rig.memory.addr().get();
    let lender = &mut rig.lender;
    let buffers = [(1, 1), (0, 1), (33, 128), (5, 4)]
        .map(|(len, align)| lender.carve(REGION, len, align).unwrap());
    let places = buffers
        .each_ref()
        .map(|b| (b.as_ptr().addr() - base, b.len(), b.memory().len()));
    assert_eq!(
        places,
        [(0, 1, 32), (32, 0, 32), (128, 33, 128), (64, 5, 32)]
    );

    for len in [REGION_LEN - 255, usize::MAX] {
        assert_eq!(
            kind(lender.carve(REGION, len, 1)),
            ErrorKind::RegionFull { len }
        );
    }
    assert_eq!(
        kind(lender.carve(REGION, 1, 1 << (usize::BITS - 1))),
        ErrorKind::RegionFull { len: 1 }
    );
    assert_eq!(
        kind(lender.carve(REGION, 1, 24)),
        ErrorKind::NotPowerOfTwo { align: 24 }
    );
    assert_eq!(
        kind(lender.carve(1, 1, 1)),
        ErrorKind::UnknownRegion { id: 1 }
    );

    let [first, second, third, last] = buffers;
    lender.free(first).unwrap();
    lender.free(last).unwrap();
    let rest = lender.carve(REGION, REGION_LEN - 256, 1).unwrap();
    assert_eq!(rest.as_ptr().addr() - base, 256);
    for buffer in [second, third, rest] {
        lender.free(buffer).unwrap();
    }
    assert_eq!(
        lender.carve(REGION, REGION_LEN, 1).unwrap().len(),
        REGION_LEN
    );
}

#[test]
fn a_bad_region_is_handed_back() {
    let mut lender: Lender<Lines, Piece, 1, 1, 2> = Lender::new(LINK, epoch(1));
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

    let mut rig = Rig::<_, Piece>::with(Coherent, Coherent);
    rig.lend_piece(rig.piece(0, 1), false).unwrap();
    assert_eq!(kind(rig.lender.remove_region(REGION)), in_use);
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
        let (memory, owners) = (rig::memory(), [Arc::new(()), Arc::new(())]);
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
fn a_dropped_lender_drops_only_the_buffers_that_are_home() {
    #[derive(Debug)]
    struct Counted(Piece, #[allow(dead_code)] Arc<()>);

    // SAFETY: as for `Piece`.
    unsafe impl Lend for Counted {
        fn memory(&self) -> NonNull<[u8]> {
            self.0.memory
        }

        fn is_exclusive(&mut self) -> bool {
            true
        }
    }

    for (answered, handles) in [(false, 2), (true, 1)] {
        let mut rig = Rig::<_, Counted>::with(Coherent, Coherent);
        let (count, mut out) = (Arc::new(()), [0; MESSAGE_LEN]);
        let piece = Piece {
            memory: NonNull::slice_from_raw_parts(rig.memory, 1),
            exclusive: true,
        };
        let mut draft = rig.lender.call(&mut out, b"").unwrap();
        draft
            .write(Counted(piece, count.clone()), &bytes(1), None)
            .unwrap();
        let (_, message) = draft.finish();
        if answered {
            drop(rig.deliver(message));
            rig.pump();
        }
        drop(rig);
        assert_eq!(Arc::strong_count(&count), handles);
    }
}
