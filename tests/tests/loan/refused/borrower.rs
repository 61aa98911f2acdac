use std::num::NonZeroU64;

use dlport::loan::{Borrowed, Borrower, Coherent, Table};

fn read_after_release(tensor: Borrowed) -> u8 {
    let elements = tensor.as_slice::<u8>().unwrap();
    drop(tensor);
    elements[0]
}

fn write_while_reading(mut tensor: Borrowed) {
    let view = tensor.view::<u8>().unwrap();
    tensor.as_mut_slice::<u8>().unwrap()[0] = 1;
    let _ = view.get(&[0]);
}

fn reuse_the_message(borrower: &mut Borrower<Coherent>, message: &mut [u8]) {
    let maybe_inline = borrower.receive(message).unwrap().unwrap().take();
    message[0] = 0;
    drop(maybe_inline);
}

fn reuse_the_table(table: &mut Table) {
    let mut old: Borrower<Coherent> = Borrower::new(0, NonZeroU64::MIN, 99, table);
    let tensor = old.receive(&[]).unwrap().unwrap().take_shared();
    drop(old);
    let _new: Borrower<Coherent> = Borrower::new(0, NonZeroU64::MAX, 99, table);
    drop(tensor);
}

fn export_for_longer_than_the_table(tensor: Borrowed) {
    let _ = dlport::Versioned::export(tensor);
}

fn main() {}
