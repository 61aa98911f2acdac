use dlport::loan::{Borrower, Coherent, Lender, Region};

fn register(lender: &mut Lender<Coherent>, region: Region<Coherent>) {
    let _ = lender.add_region(region);
}

fn register_too(borrower: &mut Borrower<Coherent>, region: Region<Coherent>) {
    let _ = borrower.add_region(region);
}

fn end_quarantine(lender: &mut Lender<Coherent>) {
    lender.release_quarantine(core::num::NonZeroU64::MIN);
}

fn share_the_stack(memory: &mut [u8]) -> Region<Coherent> {
    Region::new(0, memory, Coherent)
}

fn main() {}
