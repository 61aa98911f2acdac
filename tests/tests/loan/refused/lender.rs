use dlport::Layout;
use dlport::loan::{Carved, Coherent, Lender};

fn write_what_is_lent(lender: &mut Lender<Coherent>, mut buffer: Carved, layout: &Layout) {
    let _ = lender.call(&mut [0; 99], b"").unwrap().read(buffer, layout, None);
    let _ = buffer.view_mut::<u8>(layout);
}

fn read_what_is_lent_writable(lender: &mut Lender<Coherent>, buffer: Carved, layout: &Layout) {
    let view = buffer.view::<u8>(layout).unwrap();
    let _ = lender.call(&mut [0; 99], b"").unwrap().write(buffer, layout, None);
    let _ = view.get(&[0]);
}

fn read_during_dma(lender: &mut Lender<Coherent>, buffer: Carved, layout: &Layout) {
    let _filling = lender.begin_dma(buffer);
    let _ = buffer.view::<u8>(layout);
}

fn use_after_free(lender: &mut Lender<Coherent>, buffer: Carved, layout: &Layout) {
    let _ = lender.free(buffer);
    let _ = buffer.view::<u8>(layout);
}

fn main() {}
