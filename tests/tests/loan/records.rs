//! What a tensor's record carries to the borrower, and what does not fit in one.

use std::ptr::NonNull;

use dlport::loan::{Coherent, Region};
use dlport::{ErrorKind, Layout};
use dlport_tests::forever;

use crate::rig::{MESSAGE_LEN, Rig};

#[test]
fn a_sub_byte_dtype_arrives_packed_or_padded_as_it_was_lent() {
    for (name, second) in [("uint4", 2), ("uint4_padded", 3)] {
        let (mut rig, mut out) = (Rig::new(), [0; MESSAGE_LEN]);
        let layout = Layout::row_major(name.parse().unwrap(), &[2]).unwrap();
        let buffer = rig.carve(&[0x21, 0x03]);
        let mut draft = rig.lender.call(&mut out, b"").unwrap();
        draft.read(buffer, &layout, None).unwrap();
        let (_, message) = draft.finish();
        let tensor = rig.deliver(message).take().unwrap();
        assert_eq!(tensor.layout(), &layout);
        assert_eq!(tensor.raw_view().get_bits(&[1], 0), Ok(second));
    }
}

#[test]
fn a_stride_that_passes_32_bits_is_refused() {
    // Packed bits reach such a stride in the least memory.
    const STRIDE: i64 = 1 << 31;
    const LEN: usize = (STRIDE / 8) as usize + 16;
    let (mut rig, mut out) = (Rig::new(), [0; MESSAGE_LEN]);
    let memory = forever(vec![0_u128; LEN / 16]);
    let memory = NonNull::from(&mut memory[..]).cast();
    // SAFETY: the memory is never freed, and the only peer is a real borrower on this thread.
    unsafe {
        let region = Region::from_raw(1, memory, LEN, Coherent);
        rig.lender.add_region(region).unwrap();
    }
    let buffer = rig.lender.carve(1, LEN, 1).unwrap();
    let bits = |stride| Layout::new("uint1".parse().unwrap(), &[2], &[stride]).unwrap();
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    let refused = draft.read(buffer, &bits(STRIDE), None).unwrap_err();
    let too_wide = ErrorKind::TooWideForWire { value: STRIDE };
    assert_eq!(refused.error().kind(), too_wide);
    (draft.read(refused.into_inner(), &bits(STRIDE - 1), None)).unwrap();
}
