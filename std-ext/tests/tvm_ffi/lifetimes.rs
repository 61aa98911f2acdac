//! Who keeps what alive, in every order of dropping.

use std::{any::Any, cell::RefCell, mem, os::unix::process::ExitStatusExt, thread};

use dlport_std::Tensor;
use dlport_std::tvm_ffi::{Function, Module, TensorRef, Value};

use crate::bridges::{SIGABRT, rerun_alone};
use crate::common::{Drops, Outcome, call, echo, module_path, peer, raised, runtime};

/// Drops `N` fresh holders in each order, and wants one release, after the last.
fn in_every_order<const N: usize>(
    holders: impl Fn(&Drops) -> Outcome<[Box<dyn Any>; N]>,
) -> Outcome {
    for mut order in 0..(1..=N).product() {
        let drops = Drops::default();
        let mut left = Vec::from(holders(&drops)?);
        while !left.is_empty() {
            assert_eq!(drops.count(), 0);
            let (index, rest): (usize, usize) = (order % left.len(), order / left.len());
            drop(left.remove(index));
            order = rest;
        }
        assert_eq!(drops.count(), 1);
    }
    Ok(())
}

#[test]
fn a_tensor_lives_as_long_as_its_last_holder() -> Outcome {
    in_every_order(|drops| {
        let tensor = drops.tensor()?;
        // SAFETY: nothing writes it.
        let (versioned, legacy) = unsafe { (tensor.to_versioned()?, tensor.to_legacy()?) };
        Ok([
            Box::new(Tensor::try_from(versioned)?),
            Box::new(legacy),
            Box::new(echo(tensor.clone())?),
            Box::new(call("ffi.Array", &[tensor.clone().into()])?),
            Box::new(tensor),
        ])
    })
}

#[test]
fn shared_storage_lives_as_long_as_either_side() -> Outcome {
    in_every_order(|drops| {
        let tensor = Tensor::from_owner(drops.owner())?;
        // SAFETY: nothing writes it.
        unsafe {
            Ok([
                Box::new(TensorRef::from_versioned(
                    &runtime(),
                    tensor.to_versioned()?,
                )?),
                Box::new(TensorRef::from_legacy(
                    &runtime(),
                    tensor.to_legacy_ignoring_read_only()?,
                )?),
                Box::new(tensor),
            ])
        }
    })
}

#[test]
fn a_closure_lives_as_long_as_its_last_holder() -> Outcome {
    struct Registration;
    impl Drop for Registration {
        fn drop(&mut self) {
            runtime().unregister("dlport.held").unwrap();
        }
    }
    in_every_order(|drops| {
        let function = drops.function()?;
        runtime().register("dlport.held", &function)?;
        Ok([
            Box::new(Registration),
            Box::new(call("ffi.Array", &[function.clone().into()])?),
            Box::new(function),
        ])
    })
}

/// The tensor's deleter is code in the module.
#[test]
fn what_a_module_made_outlives_the_module() -> Outcome {
    // Other tests keep `peer.so` loaded, so this one has a copy to itself.
    let path = module_path("peer-alone.so");
    std::fs::copy(module_path("peer.so"), &path).unwrap();
    let drops = Drops::default();
    // SAFETY: it is the suite's own.
    let module = unsafe { Module::load(&runtime(), path) }?;
    let make = module.function("make")?;
    drop(module);
    let made = make.call(&[drops.function()?.into()])?;
    drop(make);
    assert_eq!(drops.count(), 0);
    drop(made);
    assert_eq!(drops.count(), 1);
    Ok(())
}

#[test]
fn another_thread_may_release_last() -> Outcome {
    let drops = Drops::default();
    // SAFETY: nothing writes it.
    let held = (
        unsafe { drops.tensor()?.to_versioned() }?,
        drops.function()?,
    );
    assert_eq!(drops.count(), 0);
    thread::spawn(move || drop(held)).join().unwrap();
    assert_eq!(drops.count(), 2);
    Ok(())
}

#[test]
fn a_lent_tensor_cannot_outlive_its_call() -> Outcome {
    thread_local!(static KEPT: RefCell<Value> = RefCell::default());
    let keeper = Function::new(&runtime(), |arguments| {
        KEPT.set(arguments[0].clone());
        // SAFETY: it is refused.
        raised(unsafe { arguments[0].as_tensor()?.to_versioned() });
        Ok(arguments[0].clone())
    })?;
    let refusal = raised(peer("lend").call(&[keeper.into()]));
    assert_eq!(
        refusal.message(),
        "a lent tensor cannot be returned or exported: copy it"
    );

    let kept = KEPT.take();
    let expired = "the tensor was lent for a call that has returned";
    assert_eq!(
        raised(kept.as_tensor()?.copy_to_tensor()).message(),
        expired
    );
    assert_eq!(raised(echo(kept)).message(), expired);
    Ok(())
}

/// The runtime's count has 32 bits and wraps, which would free an object that is still held.
fn aborts_before_the_count_wraps(test: &str, forget_one: fn(&TensorRef)) -> Outcome {
    if let Some(output) = rerun_alone(test) {
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.ends_with("7 more\n"), "{printed}");
        assert_eq!(output.status.signal(), Some(SIGABRT));
        return Ok(());
    }
    let tensor = Drops::default().tensor()?;
    let leaked = i64::from(i32::MAX) - 8;
    peer("leak").call(&[tensor.clone().into(), leaked.into()])?;
    for count in 1..=10 {
        forget_one(&tensor);
        println!("{count} more");
    }
    Ok(())
}

#[test]
fn forgotten_clones_cannot_wrap_the_count() -> Outcome {
    aborts_before_the_count_wraps("forgotten_clones", |tensor| mem::forget(tensor.clone()))
}

#[test]
fn forgotten_exports_cannot_wrap_the_count() -> Outcome {
    aborts_before_the_count_wraps("forgotten_exports", |tensor| {
        // SAFETY: nothing writes it.
        mem::forget(unsafe { tensor.to_versioned() });
    })
}

#[test]
fn lent_tensors_stay_distinct_after_their_calls() -> Outcome {
    thread_local!(static KEPT: RefCell<Vec<Value>> = RefCell::default());
    let keeper = Function::new(&runtime(), |arguments| {
        KEPT.with_borrow_mut(|kept| kept.push(arguments[0].clone()));
        Ok(Value::None)
    })?;
    for _ in 0..2 {
        peer("lend").call(&[keeper.clone().into()])?;
    }
    let kept = KEPT.take();
    assert_eq!(kept[0], kept[0].clone());
    assert_ne!(kept[0], kept[1]);
    Ok(())
}
