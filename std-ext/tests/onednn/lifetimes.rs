//! Who keeps what alive. The spy runs each primitive only at the wait, so a missing one shows.

use std::{
    ffi::{c_int, c_void},
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    ptr,
};

use dlport_std::onednn::{Memory, Stream, StreamFlags};
use dlport_std::{DType, Error, View, ViewMut};

use crate::bridges::{counted, forget, held, orders, refused, spy_function, tensor};
use crate::{SPY, spied, stream_of, zeros};

/// How many of oneDNN's objects this thread has made and not destroyed.
fn live() -> c_int {
    // SAFETY: this is its type in `spy.c`.
    unsafe { spy_function::<extern "C" fn() -> c_int>(SPY, "spy_live")() }
}

fn seven(stream: &Stream) -> Memory<'static> {
    Memory::new(stream.engine(), &tensor(&[7u8], &[1])).unwrap()
}

#[test]
fn every_order_of_dropping_releases_everything_once() {
    let every_order = orders(6);
    assert_eq!(every_order.len(), 720);
    for order in every_order {
        let library = spied();
        let mut stream = stream_of(&library);
        let engine = stream.engine().clone();
        let (input, input_releases) = counted(&[1u8, 2], &[2]);
        let (output, output_releases) = counted(&[0i32; 2], &[2]);
        let source = Memory::new(&engine, &input).unwrap();
        let mut destination = Memory::new(&engine, &{ output }).unwrap();
        stream.reorder(&source, &mut destination).unwrap();
        let mut handles = [
            held(stream),
            held(source),
            held(destination),
            held(input),
            held(engine),
            held(library),
        ];
        for &next in &order {
            handles[next] = None;
            let gone = |holders: &[usize]| holders.iter().all(|&it| handles[it].is_none());
            assert_eq!(
                input_releases.count(),
                usize::from(gone(&[0, 1, 3])),
                "{order:?}"
            );
            assert_eq!(
                output_releases.count(),
                usize::from(gone(&[0, 2])),
                "{order:?}"
            );
            assert_eq!(live() == 0, gone(&[0, 1, 2, 4]), "{order:?}");
        }
    }
}

#[test]
fn queued_work_owns_its_source_and_hides_its_destination() {
    let mut stream = stream_of(&spied());
    let (input, releases) = counted(&[1u8, 2], &[2]);
    let source = Memory::new(stream.engine(), &{ input }).unwrap();
    let mut destination = zeros(&stream, DType::I32, &[2]);
    stream.reorder(&{ source }, &mut destination).unwrap();
    assert_eq!(releases.count(), 0);
    refused(destination.to_tensor(), "wait for that stream");
    stream.wait().unwrap();
    assert_eq!(releases.count(), 1);
    assert_eq!(destination.to_tensor().unwrap().to_string(), "[1, 2]");
}

#[test]
fn a_raw_primitive_gets_the_same_care() {
    type Handle = *const c_void;
    type Plan = unsafe extern "C" fn(*mut Handle, Handle, Handle, Handle, Handle, Handle) -> u32;
    let library = spied();
    let mut stream = stream_of(&library);
    let shared = tensor(&[0i32], &[1]);
    let (source, engine) = (seven(&stream), stream.engine().as_raw());
    let mut destination = Memory::new(stream.engine(), &shared).unwrap();
    let (mut plan, mut reorder) = (ptr::null(), ptr::null());
    // SAFETY: the types are those of `dnnl.h`, and the reorder is made for these descriptors. It
    // writes only argument 17, and is destroyed after the wait.
    unsafe {
        let plan_reorder: Plan = library
            .function("dnnl_reorder_primitive_desc_create")
            .unwrap();
        let create: unsafe extern "C" fn(*mut Handle, Handle) -> u32 =
            library.function("dnnl_primitive_create").unwrap();
        let (from, to) = (source.as_raw_descriptor(), destination.as_raw_descriptor());
        assert_eq!(
            plan_reorder(&mut plan, from, engine, to, engine, ptr::null()),
            0
        );
        assert_eq!(create(&mut reorder, plan), 0);
        let mut execute =
            || stream.execute(reorder, &[(1, &source)], &mut [(17, &mut destination)]);
        refused(execute(), "shared");
        drop(shared);
        execute().unwrap();
    }
    drop(source);
    refused(destination.to_tensor(), "a stream still uses it");
    stream.wait().unwrap();
    assert_eq!(destination.to_tensor().unwrap().to_string(), "[7]");
    for (name, handle) in [
        ("dnnl_primitive_destroy", reorder),
        ("dnnl_primitive_desc_destroy", plan),
    ] {
        // SAFETY: this is either function's type, and nothing uses the handle any more.
        unsafe {
            library
                .function::<unsafe extern "C" fn(Handle) -> u32>(name)
                .unwrap()(handle)
        };
    }
}

#[test]
fn dependent_work_keeps_its_order_on_an_out_of_order_stream() {
    // The first is queued, and the second is copied at once.
    for dtype in [DType::I8, DType::I32] {
        let mut stream =
            Stream::new(stream_of(&spied()).engine(), StreamFlags::OutOfOrder).unwrap();
        let [zero, mut middle, mut last] = [(); 3].map(|()| zeros(&stream, dtype, &[1]));
        stream.reorder(&seven(&stream), &mut middle).unwrap();
        stream.reorder(&middle, &mut last).unwrap();
        stream.reorder(&zero, &mut middle).unwrap();
        drop(stream);
        assert_eq!(last.to_tensor().unwrap().to_string(), "[7]");
        assert_eq!(middle.to_tensor().unwrap().to_string(), "[0]");
    }
}

#[test]
fn a_second_stream_cannot_race_the_first() {
    let library = spied();
    let mut first = stream_of(&library);
    let mut second = Stream::new(first.engine(), StreamFlags::Default).unwrap();
    let [mut read, mut written, mut spare] = [(); 3].map(|()| seven(&first));
    first.reorder(&read, &mut written).unwrap();
    refused(second.reorder(&written, &mut spare), "cannot read uint8[1]");
    refused(
        second.reorder(&spare, &mut written),
        "cannot write uint8[1]",
    );
    refused(second.reorder(&spare, &mut read), "a stream still uses it");
    second.reorder(&read, &mut spare).unwrap();
    first.wait().unwrap();
    second.reorder(&written, &mut spare).unwrap();
    refused(
        stream_of(&library).reorder(&read, &mut written),
        "another engine",
    );
}

#[test]
fn a_forgotten_stream_keeps_its_memory_for_good() {
    let mut stream = stream_of(&spied());
    let (input, releases) = counted(&[1u8], &[1]);
    let source = Memory::new(stream.engine(), &{ input }).unwrap();
    let mut destination = zeros(&stream, DType::I32, &[1]);
    stream.reorder(&{ source }, &mut destination).unwrap();
    forget(stream);
    assert_eq!(releases.count(), 0);
    refused(destination.to_tensor(), "a stream still uses it");
}

#[test]
fn a_scope_waits_however_it_ends() {
    let mut stream = stream_of(&spied());
    let endings: [fn() -> Result<(), Error>; 3] = [
        || Ok(()),
        || tensor(&[0u8], &[1]).flip(9).map(drop),
        || resume_unwind(Box::new(())),
    ];
    for (index, ending) in endings.into_iter().enumerate() {
        let (input, mut output) = ([1u8, 2], [0i32; 2]);
        let view = View::from_slice(&input, &[2]).unwrap();
        let source = Memory::from_view(stream.engine(), &view).unwrap();
        let view = ViewMut::from_slice(&mut output, &[2]).unwrap();
        let mut destination = Memory::from_view_mut(stream.engine(), view).unwrap();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            stream.scope(|scope| {
                scope.reorder(&source, &mut destination)?;
                forget((source, destination));
                ending()
            })
        }));
        let outcome = outcome.ok().map(|result| result.is_ok());
        assert_eq!(outcome, [Some(true), Some(false), None][index]);
        assert_eq!(output, [1, 2]);
    }
}

#[test]
fn failures_are_reported_and_leak_nothing() {
    let mut stream = stream_of(&spied());
    let before = live();
    let (wide, releases) = counted(&[0i64; 10], &[2, 5]);
    refused(
        Memory::new(stream.engine(), &wide.slice(1, .., 2).unwrap()),
        "invalid_arguments",
    );
    let mut wide = Memory::new(stream.engine(), &{ wide }).unwrap();
    refused(stream.reorder(&seven(&stream), &mut wide), "cannot reorder");
    drop(wide);
    assert_eq!((live(), releases.count()), (before, 1));

    // SAFETY: this is its type in `spy.c`.
    let fail_waits: extern "C" fn(c_int) = unsafe { spy_function(SPY, "spy_fail_waits") };
    let (source, mut destination) = (seven(&stream), seven(&stream));
    fail_waits(1);
    refused(
        stream.scope(|scope| scope.reorder(&source, &mut destination)),
        "runtime_error",
    );
    fail_waits(0);
    drop((source, destination));
    assert_eq!(live(), before);
}
