//! Lending buffers that another allocator made.

use std::{fmt, ptr::NonNull, sync::Arc};

use dlport::ErrorKind;
use dlport::loan::{Cache, Coherent, Lend};
use dlport_tests::forever;

use crate::rig::{self, Lines, MESSAGE_LEN, REGION, REGION_LEN, Rig, bytes, kind};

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
fn a_buffer_lies_in_one_region_and_keeps_it_registered() {
    let mut rig = Rig::<_, Piece>::with(Coherent, Coherent);
    let straddling = rig.lend_piece(rig.piece(REGION_LEN - 4, 8), false);
    assert!(matches!(kind(straddling), ErrorKind::ForeignBuffer { .. }));

    rig.lend_piece(rig.piece(0, 1), false).unwrap();
    assert_eq!(
        kind(rig.lender.remove_region(REGION)),
        ErrorKind::RegionInUse { id: REGION }
    );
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
        let (count, mut out) = (forever(Arc::new(())), [0; MESSAGE_LEN]);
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
        assert_eq!(Arc::strong_count(count), handles);
    }
}

#[test]
fn a_restarted_lender_starts_no_dma_before_it_has_connected() {
    let mut rig = Rig::<_, Piece>::with(Coherent, Coherent);
    let message = rig.lend_piece(rig.piece(0, 8), true).unwrap();
    let held = rig.deliver(&message);
    rig.restart_lender_with(11, Coherent);
    rig.pump();
    let early = rig.lender.begin_dma(rig.piece(0, 8));
    assert!(matches!(kind(early), ErrorKind::ForeignBuffer { .. }));
    drop(held);
    rig.pump();
    assert!(rig.lender.begin_dma(rig.piece(0, 8)).is_ok());
}

#[test]
fn dma_ends_only_on_whole_lines_of_the_region_as_it_is_now() {
    let mut rig = Rig::<_, Piece>::with(Lines(32), Lines(32));
    let filling = rig.lender.begin_dma(rig.piece(32, 32)).unwrap();
    rig.lender.remove_region(REGION).unwrap();
    rig.waiting = Some(rig::region(rig.memory, Lines(64)));
    rig.register();
    // Invalidating this longer line would discard a neighbour's writes.
    let partial = ErrorKind::SharedCacheLine { line: 64 };
    assert_eq!(kind(rig.lender.end_dma(filling)), partial);
}

#[test]
fn debug_never_formats_a_buffer_that_is_away() {
    struct Printing(Piece);

    impl fmt::Debug for Printing {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("its bytes")
        }
    }

    // SAFETY: as for `Piece`.
    unsafe impl Lend for Printing {
        fn memory(&self) -> NonNull<[u8]> {
            self.0.memory
        }

        fn is_exclusive(&mut self) -> bool {
            true
        }
    }

    let mut rig = Rig::<_, Printing>::with(Coherent, Coherent);
    let memory = NonNull::slice_from_raw_parts(rig.memory, 1);
    let buffer = Printing(Piece {
        memory,
        exclusive: true,
    });
    let filling = rig.lender.begin_dma(buffer).unwrap();
    assert!(!format!("{filling:?}").contains("its bytes"));
    let (buffer, mut out) = (rig.lender.end_dma(filling).unwrap(), [0; MESSAGE_LEN]);
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    draft.write(buffer, &bytes(1), None).unwrap();
    draft.finish();
    let printed = format!("{:?}", rig.lender);
    assert!(printed.contains("writable: true") && !printed.contains("its bytes"));
}
