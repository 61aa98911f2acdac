//! Who keeps what alive.

use std::{
    ffi::c_int,
    thread,
    time::{Duration, Instant},
};

use dlport_std::pjrt::Buffer;

use crate::bridges::{counted, forget, held, orders, refused, spy_function, tensor};
use crate::{Fault, SPY, compile, cpu, double, real, spied};

/// How many of the spied plugin's objects this thread has made and not destroyed.
pub(crate) fn live() -> c_int {
    // SAFETY: this is its type in `spy.c`.
    unsafe { spy_function::<extern "C" fn() -> c_int>(SPY, "spy_live")() }
}

#[test]
fn every_order_of_dropping_a_view_releases_everything_once() {
    let plugin = spied(Fault::None).unwrap();
    for order in orders(6) {
        let device = cpu(&plugin);
        let (client, topology) = (device.client().clone(), device.client().topology().unwrap());
        let (ours, releases) = counted(&[1, 2], &[2]);
        let buffer = Buffer::new(&device, &ours).unwrap();
        let back = buffer.to_tensor().unwrap();
        let mut handles = [
            held(ours),
            held(buffer),
            held(back),
            held(device),
            held(client),
            held(topology),
        ];
        for &next in &order {
            handles[next] = None;
            let gone = |holders: &[Option<_>]| holders.iter().all(Option::is_none);
            assert_eq!(
                releases.count(),
                usize::from(gone(&handles[..3])),
                "{order:?}"
            );
            assert_eq!(live() == 0, gone(&handles[1..]), "{order:?}");
        }
    }
}

#[test]
fn every_order_of_dropping_a_run_leaves_its_result_readable() {
    let plugin = spied(Fault::None).unwrap();
    for order in orders(4) {
        let device = cpu(&plugin);
        let program = compile(&device, double("2xi32", "", "")).unwrap();
        let argument = Buffer::copy_of(&device, &tensor(&[1, 2], &[2]).raw_view()).unwrap();
        let output = program.run(&device, &[&argument]).unwrap().remove(0);
        assert_eq!(output.copy_to_tensor().unwrap().to_string(), "[2, 4]");
        let result = output.to_tensor().unwrap();
        drop(device);
        let mut handles = [held(result), held(program), held(argument), held(output)];
        for &next in &order {
            handles[next] = None;
            if let Some(result) = &handles[0] {
                let result: &dlport_std::Tensor = result.downcast_ref().unwrap();
                assert_eq!(result.to_string(), "[2, 4]");
            }
            assert_eq!(
                live() == 0,
                handles.iter().all(Option::is_none),
                "{order:?}"
            );
        }
    }
}

#[test]
fn a_result_does_not_alias_an_argument_that_it_returns() {
    let device = cpu(&real());
    for attribute in ["", "tf.aliasing_output = 0 : i32"] {
        let identity = format!(
            "func.func @main(%x: tensor<2xi32> {{{attribute}}}) -> tensor<2xi32> {{
                return %x : tensor<2xi32>
            }}"
        );
        let (ours, releases) = counted(&[1, 2], &[2]);
        let argument = Buffer::new(&device, &{ ours }).unwrap();
        let outputs = compile(&device, identity)
            .unwrap()
            .run(&device, &[&{ argument }])
            .unwrap();
        eventually(|| releases.count() == 1);
        assert_eq!(outputs[0].to_tensor().unwrap().to_string(), "[1, 2]");
    }
}

#[test]
fn a_constant_result_is_not_the_programs_own_memory() {
    let device = cpu(&real());
    let constant = "func.func @main() -> tensor<2xi32> {
        %x = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
        return %x : tensor<2xi32>
    }";
    let program = compile(&device, constant).unwrap();
    let [first, second] =
        [(); 2].map(|()| program.run(&device, &[]).unwrap()[0].to_tensor().unwrap());
    drop(program);
    assert_ne!(first.as_ptr(), second.as_ptr());
    assert_eq!(first.to_string(), "[1, 2]");
}

#[test]
fn a_view_keeps_its_tensor_from_being_written_even_if_forgotten() {
    let device = cpu(&real());
    let mut ours = tensor(&[1, 2], &[2]);
    let buffer = Buffer::new(&device, &ours).unwrap();
    refused(ours.view_mut::<i32>(), "shared");
    drop(buffer);
    ours.view_mut::<i32>().unwrap();
    forget(Buffer::new(&device, &ours).unwrap());
    refused(ours.view_mut::<i32>(), "shared");
}

#[test]
fn failures_leak_nothing() {
    let device = cpu(&spied(Fault::None).unwrap());
    let (ours, releases) = counted(&[1, 2], &[2]);
    refused(
        Buffer::new(&device, &{ ours }.select(0, 1).unwrap()),
        "unaligned",
    );
    assert_eq!(releases.count(), 1);
    refused(compile(&device, "nonsense"), "cannot compile");
    let program = compile(&device, double("2xi32", "", "")).unwrap();
    refused({ program }.run(&device, &[]), "cannot run");
    drop(device);
    assert_eq!(live(), 0);
}

/// The callback may come on one of the client's threads, and destroying the client joins those.
#[test]
fn a_callback_that_drops_the_last_handle_does_not_destroy_the_client_itself() {
    let device = cpu(&spied(Fault::LateRelease).unwrap());
    let first = Buffer::copy_of(&device, &tensor(&[1, 2], &[2]).raw_view()).unwrap();
    let second = Buffer::new(&device, &first.to_tensor().unwrap()).unwrap();
    drop((device, first, second));
    // SAFETY: these are their types in `spy.c`.
    let (release, late_clients): (extern "C" fn(), extern "C" fn() -> c_int) = unsafe {
        (
            spy_function(SPY, "spy_release"),
            spy_function(SPY, "spy_late_clients"),
        )
    };
    assert_eq!(late_clients(), 0);
    release();
    eventually(|| late_clients() != 0);
    assert_eq!(late_clients(), 1);
}

/// For what another thread does in its own time.
fn eventually(happened: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !happened() {
        assert!(Instant::now() < deadline);
        thread::sleep(Duration::from_millis(1));
    }
}
