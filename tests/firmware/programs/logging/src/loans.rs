//! One value of each type of the loan layer, as a call goes out and comes back.

use core::{num::NonZeroU64, ptr::NonNull};

use dlport::{
    DType, Layout,
    loan::{frame::Decoder, *},
};

use crate::log;

pub fn log() {
    let shared = NonNull::from(board::singleton!([u64; 32] = [0; 32])).cast();
    let mut table = Table::new();
    let mut lender = Lender::new(7, NonZeroU64::MIN);
    log! {
        Coherent = Coherent;
        Owning<Coherent, u8> = Owning::new(Coherent, 0);
        Status = Status::new(-7, 1 << 40);
        Quantisation = Quantisation::new(0.5, -128);
        Decoder<8> = Decoder::new();
        Table<2, 2> = table;
    }
    let mut borrower = Borrower::new(7, NonZeroU64::MIN, 128, &mut table);
    let hello = lender.poll().unwrap();
    log! { Message = hello; }
    borrower.receive(&hello).unwrap();
    answer(&mut borrower, &mut lender);
    // SAFETY: the memory is static, and only these two ends use it.
    unsafe {
        let region = || Region::from_raw(5, shared, 256, Coherent);
        log! { Region<Coherent> = region(); }
        lender.add_region(region()).unwrap();
        borrower.add_region(region()).unwrap();
    }
    log! {
        Lender<Coherent, Carved, 2, 2> = lender;
        Borrower<'_, Coherent, 2, 2> = borrower;
        Limits = lender.limits().unwrap();
    }
    call(&mut borrower, &mut lender);
}

fn answer(
    borrower: &mut Borrower<'_, Coherent, 2, 2>,
    lender: &mut Lender<Coherent, Carved, 2, 2>,
) {
    while let Some(message) = borrower.poll().unwrap() {
        lender.receive(&message).unwrap();
    }
}

fn call(borrower: &mut Borrower<'_, Coherent, 2, 2>, lender: &mut Lender<Coherent, Carved, 2, 2>) {
    let buffer = lender.carve(5, 4, 1).unwrap();
    log! { Carved = buffer; }
    let filling = lender.begin_dma(buffer).unwrap();
    log! { Filling = filling; }
    let buffer = lender.end_dma(filling).unwrap();

    let mut out = [0; 128];
    let mut draft = lender.call(&mut out, &[1, 2]).unwrap();
    let layout = Layout::row_major(DType::I8, &[2, 2]).unwrap();
    draft.write(buffer, &layout, None).unwrap();
    log! { Draft<'_, '_, Coherent, Carved, 2> = draft; }
    let (ticket, message) = draft.finish();

    let mut call = borrower.receive(message).unwrap().unwrap();
    log! {
        Ticket = ticket;
        LoanState = lender.tickets().next().unwrap().1;
        Call<'_, '_> = call;
    }
    let tensor = call.take().unwrap();
    let responder = call.into_responder();
    log! {
        Borrowed<'_> = tensor;
        Responder<'_> = responder;
    }
    drop(tensor);
    responder.reply(Status::OK);
    answer(borrower, lender);
    log! { Returned<Carved, 2> = lender.take(ticket).unwrap().unwrap(); }
}
