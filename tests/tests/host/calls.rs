//! Calls, refusals, standing loans and lost messages.

use std::time::Duration;

use dlport::loan::{LoanState, Quantisation, Status};
use dlport::{DType, ErrorKind};
use dlport_std::{Tensor, host::Call};

use crate::rig::{Link, NOW, bytes, read, room, round_trip};

#[test]
fn views_go_out_and_outputs_come_back_in_place() {
    let (mut link, region) = Link::connected();
    let mut input = bytes(&region, &[1, 2, 3, 4, 5, 6]);
    let mut turned = input.reshape(&[2, 3]).unwrap().flip(1).unwrap();
    turned = turned.slice(1, ..2, 1).unwrap().permute(&[1, 0]).unwrap();
    let output = region.zeros(DType::U8, &[3]).unwrap().slice(0, 1.., 1);
    let (output, scale) = (output.unwrap(), Quantisation::new(0.5, -3));
    let address = output.as_ptr();

    let call = Call::new(b"op").read(&turned, Some(scale));
    let (ticket, mut call) = link.lend(call.write(output, None));
    drop(turned);
    assert_eq!(input.as_slice::<u8>().unwrap()[0], 1);
    let error = input.view_mut::<u8>().unwrap_err();
    assert_eq!(error.kind(), Some(ErrorKind::NotExclusive));
    {
        let (first, mut second) = (call.take().unwrap(), call.take().unwrap());
        assert_eq!((call.note(), read(&first)), (&b"op"[..], vec![3, 6, 2, 5]));
        assert_eq!(first.quantisation(), Some(scale));
        assert!(first.is_read_only());
        second
            .as_mut_slice::<u8>()
            .unwrap()
            .copy_from_slice(&[8, 9]);
    }

    let mut reply = link.finish(ticket, call);
    assert!(reply.status().is_ok() && !reply.may_be_half_written());
    assert!(input.view_mut::<u8>().is_ok());
    assert_eq!(reply.len(), 1);
    let mut output = reply.next().unwrap();
    assert!(reply.next().is_none());
    assert_eq!(output.as_ptr(), address);
    assert_eq!(
        output.view_mut().unwrap().into_slice(),
        Ok(&mut [8u8, 9][..])
    );
}

#[test]
fn a_timeout_leaves_the_ticket_live_and_the_tensor_lent() {
    let (mut link, region) = Link::connected();
    let (mut ticket, mut call) = link.lend(Call::new(b"").write(bytes(&region, &[1]), None));
    assert!(ticket.wait(Duration::from_millis(1)).unwrap().is_none());
    link.host.sync();
    link.carry();
    assert_eq!((ticket.state(), room(&region)), (Some(LoanState::Lent), 3));

    call.set_reply_note(b"late").unwrap();
    call.reply(Status::new(-4, 9));
    link.carry();
    let reply = ticket.wait(Duration::MAX).unwrap().unwrap();
    assert_eq!(reply.note(), b"late");
    assert_eq!((reply.status(), reply.count()), (Status::new(-4, 9), 1));
    let error = ticket.wait(Duration::MAX).unwrap_err();
    assert!(matches!(
        error.kind(),
        Some(ErrorKind::UnknownTicket { .. })
    ));
}

#[test]
fn a_sync_brings_a_lost_call_home() {
    let (mut link, region) = Link::connected();
    let call = Call::new(b"").write(bytes(&region, &[5]), None);
    let mut ticket = link.host.submit(call).unwrap();
    link.sent.recv().unwrap();
    link.host.sync();
    assert!(link.carry().is_empty());
    let mut reply = ticket.wait(NOW).unwrap().unwrap();
    assert_eq!(reply.status(), ErrorKind::CallLost.into());
    assert_eq!(reply.next().unwrap().as_slice::<u8>().unwrap(), [5]);
}

#[test]
fn a_refused_call_comes_back_whole_and_can_be_submitted_again() {
    let (mut link, region) = Link::connected();
    let [input, first, shared, last] = [0, 1, 2, 3].map(|value| bytes(&region, &[value]));
    let other_handle = shared.clone();
    let call = Call::new(b"").read(&input, None).write(first, None);
    let refused = link.host.submit(call.write(shared, None).write(last, None));
    let refused = refused.unwrap_err();
    assert_eq!(refused.error().kind(), ErrorKind::NotExclusive);
    assert!(link.next_sent().is_none());

    drop(other_handle);
    let (ticket, mut call) = link.lend(refused.into_inner());
    assert_eq!(
        [(); 4].map(|()| read(&call.take().unwrap())[0]),
        [0, 1, 2, 3]
    );
    assert_eq!(link.finish(ticket, call).count(), 3);
}

#[test]
fn a_tensor_outside_the_regions_and_a_full_table_are_refused() {
    let (link, region) = Link::connected();
    let refusal = |call: Call| {
        let refused = link.host.submit(call.write(bytes(&region, &[7]), None));
        let refused = refused.unwrap_err();
        let (kind, outputs) = (refused.error().kind(), refused.into_inner().into_outputs());
        assert_eq!(outputs[0].as_slice::<u8>().unwrap(), [7]);
        kind
    };
    let heap = Tensor::from_vec(vec![1u8], &[1]).unwrap();
    let address = heap.as_ptr().addr();
    let kind = refusal(Call::new(b"").read(&heap, None));
    assert_eq!(kind, ErrorKind::ForeignBuffer { address });
    let kind = refusal(Call::new(&[0; 500]));
    assert_eq!(kind, ErrorKind::MessageTooLong { limit: 496 });
    let _tickets = [(); 4].map(|()| link.host.submit(Call::new(b"")).unwrap());
    assert_eq!(
        refusal(Call::new(b"")),
        ErrorKind::TableFull { capacity: 4 }
    );
}

#[test]
fn a_tensor_that_crossed_dlpack_is_lent_if_it_has_no_gaps() {
    let (mut link, region) = Link::connected();
    let import = round_trip(bytes(&region, &[1, 2, 3, 4]));
    let tail = import.slice(0, 1.., 1).unwrap();
    let (_ticket, mut call) = link.lend(Call::new(b"").read(&tail, None));
    assert_eq!(read(&call.take().unwrap()), [2, 3, 4]);

    let gaps = Call::new(b"").read(&import.slice(0, .., 2).unwrap(), None);
    let kind = link.host.submit(gaps).unwrap_err().error().kind();
    assert_eq!(kind, ErrorKind::NotContiguous { axis: 0, stride: 2 });
    link.keep_lending();
}

#[test]
fn a_tensor_that_crossed_dlpack_is_written_once_it_is_known_to_be_exclusive() {
    let (mut link, region) = Link::connected();
    let call = Call::new(b"").write(round_trip(bytes(&region, &[1])), None);
    let refused = link.host.submit(call).unwrap_err();
    assert_eq!(refused.error().kind(), ErrorKind::NotExclusive);
    let mut output = refused.into_inner().into_outputs().remove(0);
    // SAFETY: the export took the only other handle.
    unsafe { output.assume_exclusive() };
    let (_ticket, mut call) = link.lend(Call::new(b"").write(output, None));
    assert_eq!(call.take().unwrap().as_mut_slice::<u8>().unwrap(), [1]);
    link.keep_lending();
}

#[test]
fn an_output_that_overlaps_itself_is_refused() {
    let (link, region) = Link::connected();
    let output = bytes(&region, &[1]).broadcast(&[8]).unwrap();
    let overlap = output.layout().check_writable().unwrap_err();
    let refused = link.host.submit(Call::new(b"").write(output, None));
    let refused = refused.unwrap_err();
    assert_eq!(refused.error(), overlap);
    assert_eq!(refused.into_inner().into_outputs()[0].shape(), [8]);
}

#[test]
fn a_heap_tensor_goes_inline() {
    let (mut link, _region) = Link::connected();
    let heap = Tensor::from_vec(vec![1u8, 2, 3], &[3]).unwrap();
    let (_ticket, mut call) = link.lend(Call::new(b"").inline(&heap.flip(0).unwrap(), None));
    assert_eq!(read(&call.take().unwrap()), [3, 2, 1]);
}

#[test]
fn a_bool_that_the_borrower_spoiled_is_an_error() {
    let (mut link, region) = Link::connected();
    let flags = region.zeros(DType::BOOL, &[2]).unwrap();
    let (ticket, call) = link.lend(Call::new(b"").write(flags, None));
    link.poke(1, 2);
    let flags = link.finish(ticket, call).next().unwrap();
    let kind = flags.view::<bool>().unwrap_err().kind();
    assert!(matches!(
        kind,
        Some(ErrorKind::InvalidBool { value: 2, .. })
    ));
}

#[test]
fn a_recall_waits_for_the_calls_that_read_the_weights() {
    let (mut link, region) = Link::connected();
    let mut weights = bytes(&region, &[1, 2, 3, 4]);
    let standing = link.host.stand(&weights).unwrap();
    let part = Call::new(b"").read(&weights.slice(0, 2.., 1).unwrap(), None);
    let (ticket, mut call) = link.lend(part);
    assert!(standing.is_lent());

    let mut recall = standing.recall();
    link.carry();
    assert!(recall.wait(NOW).unwrap().is_none());
    assert!(weights.view_mut::<u8>().is_err());
    assert_eq!(read(&call.take().unwrap()), [3, 4]);

    assert!(link.finish(ticket, call).status().is_ok());
    assert!(recall.wait(NOW).unwrap().unwrap().status().is_ok());
    assert!(weights.view_mut::<u8>().is_ok());
}
