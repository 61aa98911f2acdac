use dlport::{Error, Export, Offer, Slot, Versioned, View};

fn export_borrowed_data(elements: &[u8]) {
    let _ = Versioned::export_buffer(elements, &[1]);
}

fn slot_on_the_stack() {
    let mut slot = Slot::<Vec<u8>>::new();
    slot.claim();
}

fn slot_claimed_twice(slot: &'static mut Slot<Vec<u8>>) {
    slot.claim();
    slot.claim();
}

fn buffer_used_while_exported(buffer: &'static mut [u8]) {
    let _exported = Versioned::export_buffer(buffer, &[1]);
    buffer[0] = 1;
}

struct Temporary;

impl Export for Temporary {
    fn offer(&mut self) -> Result<Offer<'_>, Error> {
        let elements = vec![1u8];
        Ok(View::from_slice(&elements, &[1])?.into())
    }
}

fn main() {}
