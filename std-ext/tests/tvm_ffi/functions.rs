//! The table of global functions.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::{sync::Mutex, thread};

use dlport_std::tvm_ffi::{Function, Value};

use crate::common::{Drops, Outcome, call, message, raised, runtime};

#[test]
fn a_global_function_is_found_and_called() -> Outcome {
    assert_eq!(call("testing.add_one", &[41.into()])?, Value::Int(42));
    for name in ["absent", "", "testing.add_one\0"] {
        assert_eq!(
            message(call(name, &[])),
            format!("cannot find {name:?}: no such global function")
        );
    }
    Ok(())
}

#[test]
fn a_closure_is_global_until_it_is_unregistered() -> Outcome {
    let (runtime, drops, name) = (runtime(), Drops::default(), "dlport.\0count");
    let token = drops.token();
    let count = Function::new(&runtime, move |arguments| {
        let _held = &token;
        Ok(Value::Int(arguments.len() as i64))
    })?;
    runtime.register(name, &count)?;
    drop(count);
    assert_eq!(call(name, &[])?, Value::Int(0));

    let refusal = raised(runtime.register(name, &drops.function()?));
    assert!(
        refusal.message().contains("already registered"),
        "{refusal}"
    );
    assert_eq!(drops.count(), 1);
    assert_eq!(call(name, &[Value::None, 1.into()])?, Value::Int(2));

    runtime.unregister(name)?;
    assert_eq!(drops.count(), 2);
    assert!(message(runtime.unregister(name)).ends_with("no such global function"));
    assert!(message(runtime.unregister("ffi.Shape")).ends_with("it belongs to the runtime"));
    Ok(())
}

#[test]
fn a_closure_may_use_the_table_while_it_is_dropped() -> Outcome {
    static ANSWER: Mutex<Option<bool>> = Mutex::new(None);
    struct Caller;
    impl Drop for Caller {
        fn drop(&mut self) {
            *ANSWER.lock().unwrap() = Some(call("dlport.caller", &[]).is_ok());
        }
    }
    let caller = Caller;
    let function = Function::new(&runtime(), move |_| {
        let _held = &caller;
        Ok(Value::None)
    })?;
    runtime().register("dlport.caller", &function)?;
    drop(function);
    runtime().unregister("dlport.caller")?;
    assert_eq!(*ANSWER.lock().unwrap(), Some(false));
    Ok(())
}

#[test]
fn threads_share_the_table_and_a_function() -> Outcome {
    let (runtime, drops) = (runtime(), Drops::default());
    let shared = drops.function()?;
    let churn = |thread: usize| {
        let names: Vec<_> = (0..10_000)
            .map(|index| format!("dlport.{thread}.{index}"))
            .collect();
        for name in &names {
            runtime.register(name, &shared).unwrap();
        }
        for name in &names {
            assert_eq!(call(name, &[]).unwrap(), Value::None);
            runtime.unregister(name).unwrap();
        }
    };
    thread::scope(|scope| (0..4).for_each(|thread| drop(scope.spawn(move || churn(thread)))));
    assert_eq!(drops.count(), 0);
    drop(shared);
    assert_eq!(drops.count(), 1);
    Ok(())
}

#[test]
fn threads_that_race_for_a_name_remove_each_function_once() -> Outcome {
    const ROUNDS: usize = 20_000;
    let (runtime, name) = (runtime(), "dlport.contested");
    let function = Drops::default().function()?;
    let (removed, done) = (AtomicUsize::new(0), AtomicBool::new(false));
    let remove = || removed.fetch_add(runtime.unregister(name).is_ok().into(), SeqCst);
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while !done.load(SeqCst) {
                    remove();
                }
            });
        }
        let added = (0..ROUNDS).try_for_each(|_| {
            runtime.register(name, &function)?;
            remove();
            Outcome::Ok(())
        });
        done.store(true, SeqCst);
        added
    })?;
    assert_eq!(removed.into_inner(), ROUNDS);
    Ok(())
}
