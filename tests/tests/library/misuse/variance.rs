use dlport::{Exporter, ViewMut};

/// A slot is typed for good, so its handle must keep to that type.
fn owner_type_varies(exporter: Exporter<fn(&u8)>) -> Exporter<fn(&'static u8)> {
    exporter
}

fn element_type_varies<'a>(view: ViewMut<'a, &'static u8>) -> ViewMut<'a, &'a u8> {
    view
}

fn main() {}
