use dlport::loan::{Carved, Coherent, Lend, Lender};

fn carve_beside_another_allocator<B: Lend>(lender: &mut Lender<Coherent, B>, buffer: Carved) {
    let _ = lender.carve(0, 1, 1);
    let _ = lender.free(buffer);
}

fn main() {}
