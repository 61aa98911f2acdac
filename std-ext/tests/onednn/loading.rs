//! The library, engines and streams.

use std::{
    ffi::{OsStr, c_int, c_void},
    os::unix::ffi::OsStrExt,
    ptr, thread,
};

use dlport_std::DType;
use dlport_std::onednn::{Engine, EngineKind, Library, Memory, Stream, StreamFlags};

use crate::bridges::{refused, spy_function, tensor};
use crate::{SPY, load, real, spied, zeros};

#[test]
fn a_missing_library_or_symbol_is_named() {
    real();
    // SAFETY: only libm exists, and it is harmless.
    let open = |name: &[u8]| unsafe { Library::load(OsStr::from_bytes(name)) };
    refused(open(b"./no/libdnnl.so"), "cannot load ./no/libdnnl.so");
    refused(open(b"./no/libdnnl.so"), "No such file");
    refused(open(b"lib\0dnnl"), "cannot load");
    refused(open(b"./lib\xffdnnl"), "cannot load ./lib\u{fffd}dnnl");
    refused(open(b"libm.so.6"), "cannot find dnnl_version in libm.so.6");
    for name in ["dnnl_nothing", "dnnl_version\0x"] {
        // SAFETY: there is no such function to call.
        let found = unsafe { real().function::<extern "C" fn()>(name) };
        refused(found, &format!("cannot find {name}"));
    }
}

#[test]
fn another_major_version_is_refused() {
    assert_eq!(spied().version(), (3, 13, 4));
    // SAFETY: this is its type in `spy.c`.
    let fake_major: extern "C" fn(c_int) = unsafe { spy_function(SPY, "spy_fake_major") };
    for major in [2, 4] {
        fake_major(major);
        refused(load(SPY), &format!("oneDNN {major}.13.4 is not 3.x"));
    }
    fake_major(0);
}

#[test]
fn a_status_has_its_name_and_code() {
    let library = real();
    assert_eq!(library.check(0), Ok(()));
    for (code, name) in [(2, "invalid_arguments"), (999, "status 999")] {
        let status = library.check(code).unwrap_err();
        assert_eq!(status.code(), code);
        assert_eq!(status.to_string(), format!("oneDNN reports {name}"));
    }
}

#[test]
fn engines_have_a_kind_an_index_and_a_count() {
    let library = real();
    assert_eq!(Engine::count(&library, EngineKind::Cpu), 1);
    assert_eq!(Engine::count(&library, EngineKind::Gpu), 0);
    let engine = Engine::new(&library, EngineKind::Cpu, 0).unwrap();
    assert_eq!((engine.kind(), engine.index()), (EngineKind::Cpu, 0));
    let second = Engine::new(&library, EngineKind::Cpu, 1);
    refused(second, "cannot create Cpu engine 1: oneDNN 3.13.4 has 1");
    refused(Engine::new(&library, EngineKind::Gpu, 0), "has 0");
}

#[test]
fn streams_work_under_each_flag_and_know_their_engine() {
    let library = real();
    let engine = Engine::new(&library, EngineKind::Cpu, 0).unwrap();
    use StreamFlags::*;
    for flags in [Default, InOrder, OutOfOrder] {
        let mut stream = Stream::new(&engine, flags).unwrap();
        assert_eq!(*stream.engine(), engine);
        let mut raw = ptr::null_mut();
        // SAFETY: this is the function's type, and the stream is live.
        let status = unsafe {
            let get: unsafe extern "C" fn(*mut c_void, *mut *mut c_void) -> u32 =
                library.function("dnnl_stream_get_engine").unwrap();
            get(stream.as_raw(), &mut raw)
        };
        assert_eq!((status, raw), (0, engine.as_raw()));

        let source = Memory::new(&engine, &tensor(&[7u8], &[1])).unwrap();
        let mut wide = zeros(&stream, DType::I32, &[1]);
        stream.reorder(&source, &mut wide).unwrap();
        stream.wait().unwrap();
        assert_eq!(wide.to_tensor().unwrap().to_string(), "[7]");
    }
}

#[test]
fn threads_share_an_engine_and_a_source() {
    let engine = Engine::new(&real(), EngineKind::Cpu, 0).unwrap();
    let source = Memory::new(&engine, &tensor(&[1u8, 2, 3], &[3])).unwrap();
    let widen = || {
        let mut stream = Stream::new(&engine, StreamFlags::Default).unwrap();
        let mut wide = zeros(&stream, DType::I32, &[3]);
        stream.reorder(&source, &mut wide).unwrap();
        wide
    };
    thread::scope(|threads| {
        for thread in [(); 4].map(|()| threads.spawn(widen)) {
            let wide = thread.join().unwrap().to_tensor().unwrap();
            assert_eq!(wide.to_string(), "[1, 2, 3]");
        }
    });
}
