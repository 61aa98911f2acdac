//! Calls and replies on a sound link.

use dlport::loan::{self, Coherent, LoanState, Quantisation, Status, Table};
use dlport::{DType, ErrorKind, Layout, View, capped};

use crate::rig::{self, LINK, MESSAGE_LEN, REGION, Rig, bytes, epoch, kind};

#[test]
fn tensors_arrive_in_place_with_their_note_and_quantisation() {
    let mut rig = Rig::new();
    let layout = Layout::row_major(DType::I32, &[2, 3]).unwrap();
    let mut input = rig.lender.carve(REGION, 24, 4).unwrap();
    let elements = input
        .view_mut::<i32>(&layout)
        .unwrap()
        .into_slice()
        .unwrap();
    elements.copy_from_slice(&[1, 2, 3, 4, 5, 6]);
    let (address, output) = (input.as_ptr(), rig.carve(&[0; 24]));
    let quantisation = Some(Quantisation::new(0.5, -128));

    let mut out = [0; MESSAGE_LEN];
    let mut draft = rig.lender.call(&mut out, b"transpose").unwrap();
    draft
        .read(input, &layout.permute(&[1, 0]).unwrap(), quantisation)
        .unwrap();
    let transposed = Layout::row_major(DType::I32, &[3, 2]).unwrap();
    draft.write(output, &transposed, None).unwrap();
    let (ticket, message) = draft.finish();

    let mut call = rig.deliver(message);
    assert_eq!((call.note(), call.remaining()), (&b"transpose"[..], 2));
    let (mut input, mut output) = (call.take().unwrap(), call.take().unwrap());
    assert_eq!(kind(call.take()), ErrorKind::MissingTensor);
    assert_eq!(kind(input.view_mut::<i32>()), ErrorKind::ReadOnly);
    assert_eq!(
        (input.quantisation(), output.quantisation()),
        (quantisation, None)
    );
    assert_eq!((input.is_read_only(), output.is_read_only()), (true, false));
    assert_eq!(
        (input.dtype(), input.device()),
        (DType::I32, dlport::Device::CPU)
    );
    assert_eq!((input.shape(), input.strides()), (&[3, 2][..], &[1, 3][..]));
    let dense = dlport::Expect::new().contiguous();
    assert!(input.check(&dense).is_err() && output.check(&dense).is_ok());
    assert_eq!(input.quantisation().unwrap().scale(), 0.5);
    let source = input.view::<i32>().unwrap();
    assert_eq!(
        std::ptr::from_ref(source.get(&[0, 0]).unwrap()).cast(),
        address
    );
    output
        .view_mut::<i32>()
        .unwrap()
        .copy_from(&source)
        .unwrap();
    drop((input, output));
    call.reply(Status::new(0, 42));

    let returned = rig.home(ticket);
    assert_eq!(returned.status(), Status::new(0, 42));
    assert!(!returned.may_be_half_written());
    assert_eq!((returned.len(), returned.size_hint()), (2, (2, Some(2))));
    let buffers: Vec<_> = returned.collect();
    assert_eq!(buffers.len(), 2);
    assert_eq!(buffers[0].as_ptr(), address);
    let result = buffers[1].view::<i32>(&transposed).unwrap();
    assert_eq!(result.as_slice().unwrap(), [1, 4, 2, 5, 3, 6]);
}

#[test]
fn the_reply_waits_for_the_call_and_for_each_tensor() {
    let mut rig = Rig::new();
    let (first, message) = rig.lend(&[1]);
    let mut call = rig.deliver(&message);
    let tensor = call.take_shared().unwrap();
    call.reply(Status::OK);
    assert!(rig.is_out(first));
    std::thread::spawn(move || drop(tensor)).join().unwrap();
    assert!(rig.home(first).status().is_ok());

    let (second, message) = rig.lend(&[1]);
    let responder = rig.deliver(&message).into_responder();
    assert!(rig.is_out(second));
    responder.reply(Status::new(-5, i64::MIN));
    assert_eq!(rig.home(second).status(), Status::new(-5, i64::MIN));
}

#[test]
fn a_forgotten_tensor_keeps_its_buffer_lent() {
    let mut rig = Rig::new();
    let (ticket, message) = rig.lend(&[1]);
    std::mem::forget(rig.deliver(&message).take().unwrap());
    rig.lender.sync();
    assert!(rig.is_out(ticket));
}

#[test]
fn a_reply_carries_the_error_number_and_value() {
    let mut rig = Rig::new();
    let (ticket, message) = rig.lend(&[1, 2, 3]);
    let mut call = rig.deliver(&message);
    let result = call
        .take()
        .and_then(|tensor| tensor.view::<u8>()?.get(&[7]).map(drop));
    call.reply(result);
    assert_eq!(rig.home(ticket).status(), Status::new(31, 7));

    let (ticket, message) = rig.lend(&[1]);
    drop(rig.deliver(&message));
    assert_eq!(rig.home(ticket).status(), Status::new(128, 0));
}

#[test]
fn calls_finish_in_any_order_and_a_full_table_hands_the_buffer_back() {
    let mut rig = Rig::new();
    let (tickets, messages): (Vec<_>, Vec<_>) = (0..4).map(|n| rig.lend(&[n])).unzip();
    let mut out = [0; MESSAGE_LEN];
    let full = ErrorKind::TableFull { capacity: 4 };
    assert_eq!(kind(rig.lender.call(&mut out, b"")), full);
    let buffer = rig.carve(&[7]);
    let refused = rig.lender.stand(&mut out, buffer).unwrap_err();
    assert_eq!((refused.error().kind(), refused.into_inner()[0]), (full, 7));

    let mut calls: Vec<_> = messages
        .iter()
        .map(|message| Some(rig.deliver(message)))
        .collect();
    for n in [2, 0, 3, 1] {
        calls[n].take().unwrap().reply(Status::OK);
        let reply = rig.borrower.poll().unwrap().unwrap();
        assert_eq!(rig.lender.receive(&reply), Ok(Some(tickets[n])));
        let home = rig
            .lender
            .tickets()
            .filter(|&(_, state)| state == LoanState::Home);
        assert_eq!(
            home.map(|(ticket, _)| ticket).collect::<Vec<_>>(),
            [tickets[n]]
        );
        assert_eq!(*rig.home(tickets[n]).next().unwrap(), [n as u8]);
    }
}

#[test]
fn a_ticket_works_once_and_only_at_its_own_lender() {
    let mut rig = Rig::new();
    let (old, message) = rig.lend(&[1]);
    drop(rig.deliver(&message));
    drop(rig.home(old));
    let (new, message) = rig.lend(&[2]);
    drop(rig.deliver(&message));
    rig.pump();
    assert_eq!(
        kind(rig.lender.take(old)),
        ErrorKind::UnknownTicket { serial: 1 }
    );
    let mut other: rig::Lender = rig::lender(11);
    assert_eq!(
        kind(other.take(new)),
        ErrorKind::UnknownTicket { serial: 2 }
    );
}

#[test]
fn a_refused_tensor_leaves_the_draft_as_it_was() {
    let mut rig = Rig::new();
    let mut buffer = rig.carve(&[5; 16]);
    let mut out = [0; MESSAGE_LEN];
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    let mut refusals = vec![
        (
            bytes(17),
            ErrorKind::OutOfBuffer {
                start: 0,
                end: 17,
                len: 16,
            },
        ),
        (
            Layout::new(DType::U8, &[2], &[-1]).unwrap(),
            ErrorKind::OutOfBuffer {
                start: -1,
                end: 1,
                len: 16,
            },
        ),
    ];
    if let Ok(extent) = usize::try_from(1_u64 << 32) {
        let broadcast = Layout::new(DType::U8, &[extent], &[0]).unwrap();
        refusals.push((broadcast, ErrorKind::TooWideForWire { value: 1 << 32 }));
    }
    for (layout, expected) in refusals {
        let refused = draft.read(buffer, &layout, None).unwrap_err();
        assert_eq!(refused.error().kind(), expected);
        let refused = draft
            .write(refused.into_inner(), &layout, None)
            .unwrap_err();
        assert_eq!(refused.error().kind(), expected);
        buffer = refused.into_inner();
    }
    let big = View::from_slice(&[0_u8; 500], &[500]).unwrap();
    assert_eq!(
        kind(draft.inline(&big, None)),
        ErrorKind::MessageTooLong { limit: 496 }
    );
    draft.read(buffer, &bytes(16), None).unwrap();
    let (_, message) = draft.finish();
    assert_eq!(message.len(), 80);
    let tensor = rig.deliver(message).take().unwrap();
    assert_eq!(tensor.view::<u8>().unwrap().as_slice().unwrap(), [5; 16]);
}

#[test]
fn a_cancelled_or_forgotten_draft_lends_nothing() {
    let mut rig = Rig::new();
    let (buffer, mut out) = (rig.carve(&[3]), [0; MESSAGE_LEN]);
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    draft.write(buffer, &bytes(1), None).unwrap();
    let buffer = draft.cancel().next().unwrap();
    assert_eq!(*buffer, [3]);
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    draft.write(buffer, &bytes(1), None).unwrap();
    let _ = std::mem::ManuallyDrop::new(draft);
    assert_eq!(rig.lender.tickets().count(), 0);
    rig.assert_works();
}

#[test]
fn strides_and_offsets_that_address_nothing_are_not_judged() {
    let mut rig = Rig::new();
    let unit = Layout::new(DType::U8, &[1, 2], &[i64::MIN, 1]).unwrap();
    let empty = Layout::new(DType::F32, &[0, 5], &[i64::MAX, i64::MIN]).unwrap();
    let (first, second, mut out) = (rig.carve(&[8, 9]), rig.carve(&[]), [0; MESSAGE_LEN]);
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    draft.read(first, &unit, None).unwrap();
    draft
        .read(second, &empty.with_byte_offset(-9).unwrap(), None)
        .unwrap();
    let (_, message) = draft.finish();
    let mut call = rig.deliver(message);
    assert_eq!(
        call.take()
            .unwrap()
            .view::<u8>()
            .unwrap()
            .as_slice()
            .unwrap(),
        [8, 9]
    );
    assert_eq!(call.take().unwrap().layout().shape(), [0, 5]);
}

#[test]
fn an_inline_tensor_arrives_dense_and_cannot_outlive_its_message() {
    #[repr(align(8))]
    struct Aligned([u8; MESSAGE_LEN]);

    let mut rig = Rig::new();
    let samples = View::from_slice(&[1_i64, 2, 3, 4, 5, 6], &[2, 3]).unwrap();
    let mut out = Aligned([0; MESSAGE_LEN]);
    let mut draft = rig.lender.call(&mut out.0, b"odd").unwrap();
    draft
        .inline(&samples.permute(&[1, 0]).unwrap(), None)
        .unwrap();
    draft.inline(&samples, None).unwrap();
    let (ticket, message) = draft.finish();

    let mut call = rig.borrower.receive(message).unwrap().unwrap();
    let mut tensor = call.take().unwrap();
    assert_eq!(
        tensor.view::<i64>().unwrap().as_slice().unwrap(),
        [1, 4, 2, 5, 3, 6]
    );
    assert_eq!(kind(tensor.raw_view_mut()), ErrorKind::ReadOnly);
    assert_eq!(kind(call.take_shared()), ErrorKind::InlineTensor);
    drop((tensor, call));
    assert_eq!(rig.home(ticket).count(), 0);
}

#[test]
fn bools_are_checked_again_when_they_come_back() {
    let mut rig = Rig::new();
    let layout = Layout::row_major(DType::BOOL, &[3]).unwrap();
    let (mask, mut out) = (rig.carve(&[0, 1, 0]), [0; MESSAGE_LEN]);
    assert!(mask.view::<bool>(&layout).is_ok());
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    draft.write(mask, &layout, None).unwrap();
    let (ticket, message) = draft.finish();

    let invalid = ErrorKind::InvalidBool {
        byte_offset: 2,
        value: 7,
    };
    let mut tensor = rig.deliver(message).take().unwrap();
    tensor.raw_view_mut().unwrap().into_bytes().unwrap()[2] = 7;
    assert_eq!(kind(tensor.view::<bool>()), invalid);
    drop(tensor);
    let mask = rig.home(ticket).next().unwrap();
    assert_eq!(kind(mask.view::<bool>(&layout)), invalid);
}

#[test]
fn the_lender_keeps_within_the_limits_of_both_ends() {
    let mut table = Table::<2, 9>::new();
    let mut borrower: loan::Borrower<Coherent, 2, 9, 0, 16> =
        loan::Borrower::new(LINK, epoch(1), 400, &mut table);
    let mut lender: loan::Lender<Coherent, loan::Carved, 5, 2> = loan::Lender::new(LINK, epoch(1));
    assert_eq!(lender.limits(), None);
    borrower.receive(&lender.poll().unwrap()).unwrap();
    lender.receive(&borrower.poll().unwrap().unwrap()).unwrap();
    let limits = lender.limits().unwrap();
    let agreed = (
        limits.calls(),
        limits.tensors(),
        limits.rank(),
        limits.message_len(),
    );
    assert_eq!(agreed, (2, 2, 16, 400));

    let mut out = [0; 1000];
    assert_eq!(
        kind(lender.call(&mut out, &[0; 361])),
        ErrorKind::MessageTooLong { limit: 400 }
    );
    assert_eq!(
        kind(lender.call(&mut out[..39], b"")),
        ErrorKind::MessageTooLong { limit: 39 }
    );
    let of_rank = |rank| capped::View::<u8, 17>::from_slice(&[9], &vec![1; rank]).unwrap();
    let mut draft = lender.call(&mut out, b"").unwrap();
    let too_deep = ErrorKind::RankAboveCap { rank: 17, cap: 16 };
    assert_eq!(kind(draft.inline(&of_rank(17), None)), too_deep);
    draft.inline(&of_rank(16), None).unwrap();
    draft.inline(&of_rank(0), None).unwrap();
    assert_eq!(
        kind(draft.inline(&of_rank(0), None)),
        ErrorKind::TooManyTensors { limit: 2 }
    );
    let (_, message) = draft.finish();
    assert_eq!(message.len(), 200 + 8 + 40);
    let mut call = borrower.receive(message).unwrap().unwrap();
    assert_eq!(call.take().unwrap().layout().shape(), [1; 16]);

    lender.call(&mut out, b"").unwrap().finish();
    assert_eq!(
        kind(lender.call(&mut out, b"")),
        ErrorKind::TableFull { capacity: 2 }
    );
}

#[test]
fn a_lender_with_fewer_slots_than_its_borrower_reports_its_own() {
    let mut borrower = rig::borrower(1, rig::memory(), Coherent);
    let mut lender: loan::Lender<Coherent, loan::Carved, 3, 5> = loan::Lender::new(LINK, epoch(1));
    borrower.receive(&lender.poll().unwrap()).unwrap();
    lender.receive(&borrower.poll().unwrap().unwrap()).unwrap();
    let limits = lender.limits().unwrap();
    assert_eq!((limits.calls(), limits.tensors()), (3, 4));
}

#[test]
fn slices_are_given_only_of_dense_valid_elements() {
    let mut rig = Rig::new();
    let square = Layout::row_major(DType::U16, &[2, 2]).unwrap();
    let [dense, read_only, transposed, odd] = [(); 4].map(|()| rig.carve(&[1; 9]));
    let mut out = [0; MESSAGE_LEN];
    let mut draft = rig.lender.call(&mut out, b"").unwrap();
    draft.write(dense, &square, None).unwrap();
    draft.read(read_only, &square, None).unwrap();
    draft
        .write(transposed, &square.permute(&[1, 0]).unwrap(), None)
        .unwrap();
    draft
        .write(odd, &square.with_byte_offset(1).unwrap(), None)
        .unwrap();
    let (_, message) = draft.finish();
    let mut call = rig.deliver(message);
    let [mut dense, mut read_only, mut transposed, mut odd] =
        [(); 4].map(|()| call.take().unwrap());

    dense.as_mut_slice::<u16>().unwrap()[3] = 7;
    assert_eq!(dense.as_slice::<u16>().unwrap(), [257, 257, 257, 7]);
    assert!(matches!(
        kind(dense.as_slice::<i16>()),
        ErrorKind::DTypeMismatch { .. }
    ));
    assert_eq!(read_only.as_slice::<u16>().unwrap(), [257; 4]);
    assert_eq!(kind(read_only.as_mut_slice::<u16>()), ErrorKind::ReadOnly);
    assert!(matches!(
        kind(transposed.as_mut_slice::<u16>()),
        ErrorKind::NotContiguous { .. }
    ));
    assert!(matches!(
        kind(odd.as_mut_slice::<u16>()),
        ErrorKind::Misaligned { align: 2, .. }
    ));
}
