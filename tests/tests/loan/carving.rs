//! Cutting buffers from a region, and giving them back.

use dlport::ErrorKind;
use dlport::loan::Lend;

use crate::rig::{Lines, MESSAGE_LEN, REGION, REGION_LEN, Rig, bytes, kind};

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
fn buffers_freed_in_any_order_leave_no_hole() {
    let mut rig = Rig::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let _weights = rig.lender.carve(REGION, 100, 4).unwrap();
    for _round in 0..500 {
        let mut buffers = Vec::from_iter((0..8).map(|fill| {
            let (len, align) = (rng.usize(..200), 1 << rng.u32(..8));
            let mut buffer = rig.lender.carve(REGION, len, align).unwrap();
            assert!(buffer.as_ptr().addr().is_multiple_of(align));
            buffer.fill(fill);
            (buffer, fill)
        }));
        rng.shuffle(&mut buffers);
        for (buffer, fill) in buffers {
            assert!(buffer.iter().all(|&byte| byte == fill));
            rig.lender.free(buffer).unwrap();
        }
    }
    assert!(rig.lender.carve(REGION, REGION_LEN - 100, 1).is_ok());
}

#[test]
fn the_number_of_buffers_is_limited() {
    let mut rig = Rig::new();
    let mut buffers = Vec::from_iter((0..32).map(|_| rig.carve(&[0])));
    let full = ErrorKind::TableFull { capacity: 32 };
    assert_eq!(kind(rig.lender.carve(REGION, 1, 1)), full);
    rig.lender.free(buffers.swap_remove(5)).unwrap();
    rig.assert_works();
}

#[test]
fn no_layout_reaches_into_the_padding() {
    let mut rig = Rig::new();
    let outside = ErrorKind::OutOfBuffer {
        start: 0,
        end: 4,
        len: 3,
    };
    let [weights, buffer] = [(); 2].map(|()| rig.carve(&[1, 2, 3]));
    assert_eq!(buffer.memory().len(), 16);
    assert_eq!(kind(buffer.view::<u8>(&bytes(4))), outside);

    let mut out = [0; MESSAGE_LEN];
    let (weights, _) = rig.lender.stand(&mut out, weights).unwrap();
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    assert_eq!(kind(draft.part(weights, &bytes(4), None)), outside);
    let refused = draft.read(buffer, &bytes(4), None).unwrap_err();
    assert_eq!(refused.error().kind(), outside);
    assert_eq!(
        kind(draft.write(refused.into_inner(), &bytes(4), None)),
        outside
    );
}
