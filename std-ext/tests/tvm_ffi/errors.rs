//! Errors and panics, in both directions.

use std::panic::panic_any;

use dlport_std::Error;
use dlport_std::tvm_ffi::{Function, Raised, Value};

use crate::common::{Drops, Outcome, call, floats, peer, raised, runtime};

/// What C++ code sees of a closure's failure, and passes on.
#[track_caller]
fn failure_of(body: fn() -> Outcome) -> Raised {
    let function = Function::new(&runtime(), move |_| body().map(|()| Value::None));
    raised(call("testing.apply", &[function.unwrap().into()]))
}

fn summary(raised: &Raised) -> (&str, &str) {
    (raised.kind(), raised.message())
}

#[test]
fn the_runtimes_error_arrives_whole() {
    let error = raised(call(
        "testing.test_raise_error",
        &["KeyError".into(), "a\0b".into()],
    ));
    assert_eq!(summary(&error), ("KeyError", "a\0b"));
    assert!(error.backtrace().contains("TestRaiseError"), "{error:?}");
    assert_eq!(
        raised(call("testing.add_one", &["1".into()])).kind(),
        "TypeError"
    );
}

#[test]
fn a_closures_error_arrives_whole() {
    let body = || Err(Raised::new("K\0", "é\0").into());
    let error = failure_of(body);
    let line = line!();
    assert_eq!(summary(&error), ("K\0", "é\0"));
    let frame = |line| format!("  File \"{}\", line {line}, in <rust>\n", file!());
    assert_eq!(error.backtrace(), frame(line - 2) + &frame(line - 1));
}

#[test]
fn a_closures_error_keeps_its_context() {
    let error = failure_of(|| Err(Error::from(Raised::new("KeyError", "gone")).context("bias")));
    assert_eq!(summary(&error), ("KeyError", "bias: gone"));
}

#[test]
fn an_error_keeps_its_frames_on_its_way_through_a_closure() {
    let error =
        failure_of(|| call("testing.test_raise_error", &["K".into(), "m".into()]).map(drop));
    assert_eq!(summary(&error), ("K", "m"));
    let frames: Vec<_> = error.backtrace().lines().collect();
    assert!(frames[0].contains("TestRaiseError"), "{error:?}");
    assert!(frames.last().unwrap().contains(file!()), "{error:?}");
}

#[test]
fn our_own_errors_get_a_kind() {
    let error = failure_of(|| floats(&[]).view::<u8>().map(drop));
    let message = "cannot view float32[0] on cpu:0: expected uint8, found float32";
    assert_eq!(summary(&error), ("ValueError", message));
    let error = failure_of(|| call("absent", &[]).map(drop));
    assert_eq!(
        summary(&error),
        (
            "RuntimeError",
            "cannot find \"absent\": no such global function"
        )
    );
}

struct Bomb;

impl Drop for Bomb {
    fn drop(&mut self) {
        panic!("in drop");
    }
}

#[test]
fn a_panic_becomes_an_error() {
    for (error, message) in [
        (failure_of(|| panic!("plain")), "plain"),
        (failure_of(|| panic_any(String::from("owned\0"))), "owned\0"),
        (failure_of(|| panic_any(Bomb)), "no message"),
    ] {
        assert_eq!(
            summary(&error),
            ("RuntimeError", &*format!("Rust panicked: {message}"))
        );
    }
}

#[test]
fn a_panic_releases_the_arguments_and_may_come_from_a_drop() -> Outcome {
    let drops = Drops::default();
    let captured = (Bomb, drops.token());
    let function = Function::new(&runtime(), move |_| {
        let _held = &captured;
        panic!("in the call")
    })?;
    raised(function.call(&[drops.tensor()?.into()]));
    assert_eq!(drops.count(), 1);
    drop(function);
    assert_eq!(drops.count(), 2);
    Ok(())
}

#[test]
fn a_failure_without_an_error_is_reported_and_no_old_error_stands_in() {
    raised(call("testing.add_one", &[]));
    let error = raised(peer("fail_silently").call(&[]));
    assert_eq!(
        summary(&error),
        (
            "RuntimeError",
            "the call returned -1 without raising an error"
        )
    );
}

#[test]
fn a_late_failure_in_odd_bytes_releases_its_result() -> Outcome {
    let drops = Drops::default();
    let error = raised(peer("fail_late").call(&[drops.tensor()?.into()]));
    assert_eq!(summary(&error), ("Odd\u{fffd}", "caf\u{fffd}"));
    assert_eq!(drops.count(), 1);
    Ok(())
}

#[test]
fn an_argument_that_cannot_be_passed_releases_the_others() -> Outcome {
    let drops = Drops::default();
    let padded = Value::DType("int4_padded".parse()?);
    call("testing.nop", &[drops.tensor()?.into(), padded]).unwrap_err();
    assert_eq!(drops.count(), 1);
    Ok(())
}
