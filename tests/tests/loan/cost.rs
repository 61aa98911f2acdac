//! A loan's cost does not depend on the tensor's size, because it touches none of the elements.

use std::ptr::{self, NonNull};

use dlport::loan::{Coherent, Region, Status};

use crate::rig::{MESSAGE_LEN, Rig, bytes};

const LEN: usize = 1 << 30;

#[test]
fn a_gibibyte_goes_there_and_back_with_no_page_touched() {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: this asks for fresh pages, at an address of the kernel's choosing.
    let mapping = unsafe { libc::mmap(ptr::null_mut(), LEN, access, flags, -1, 0) };
    assert_ne!(mapping, libc::MAP_FAILED);
    let resident_pages = || {
        let mut pages = vec![0_u8; LEN / 4096];
        // SAFETY: the range is mapped, and no page is smaller than 4096 bytes.
        let failed = unsafe { libc::mincore(mapping, LEN, pages.as_mut_ptr()) };
        assert_eq!(failed, 0);
        pages.iter().filter(|&&page| page & 1 != 0).count()
    };
    let (mut rig, start) = (Rig::new(), NonNull::new(mapping.cast()).unwrap());
    // SAFETY: the mapping is never undone, and only the rig's two ends use it.
    unsafe {
        rig.lender
            .add_region(Region::from_raw(1, start, LEN, Coherent))
            .unwrap();
        rig.borrower
            .add_region(Region::from_raw(1, start, LEN, Coherent))
            .unwrap();
    }

    let (buffer, mut out) = (rig.lender.carve(1, LEN, 1).unwrap(), [0; MESSAGE_LEN]);
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    draft.write(buffer, &bytes(LEN), None).unwrap();
    let (ticket, message) = draft.finish();
    let mut call = rig.deliver(message);
    assert_eq!(
        call.take().unwrap().as_mut_slice::<u8>().unwrap().len(),
        LEN
    );
    call.reply(Status::OK);
    let mut buffer = rig.home(ticket).next().unwrap();
    assert_eq!(resident_pages(), 0);

    buffer[LEN / 2] = 1;
    assert_ne!(resident_pages(), 0);
}
