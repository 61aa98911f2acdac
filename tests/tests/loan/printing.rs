//! `Debug` of the handles, which describes memory and never reads it.

use dlport::loan::Coherent;

use crate::rig::{self, Rig};

#[test]
fn handles_print_their_description() {
    let mut rig = Rig::new();
    let region = format!("{:?}", rig::region(rig.memory, Coherent));
    assert!(region.starts_with("Region { id: 7, memory: "), "{region}");

    let (_, message) = rig.lend(&[1, 2]);
    assert_eq!(
        format!("{:?}", rig.deliver(&message).take().unwrap()),
        "Borrowed { layout: Layout { dtype: uint8, shape: [2], strides: [1], byte_offset: 0 }, \
         writable: true, quantisation: None, .. }"
    );

    let buffer = rig.carve(&[0; 16]);
    let address = format!("{:p}", buffer.as_ptr());
    let filling = format!("{:?}", rig.lender.begin_dma(buffer).unwrap());
    assert!(
        filling.starts_with("Filling { block: ") && filling.contains(&address),
        "{filling}"
    );
}
