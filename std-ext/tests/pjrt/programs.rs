//! Compiling and running StableHLO.

use std::{os::unix::process::ExitStatusExt, thread};

use dlport_std::pjrt::{Buffer, Status};

use crate::bridges::{SIGABRT, refused, rerun_alone, tensor};
use crate::{compile, cpu, double, real};

#[test]
fn one_program_runs_on_each_device_from_several_threads() {
    let first = cpu(&real());
    let program = compile(&first, double("2xf32", "", "")).unwrap();
    let (ours, devices) = (
        tensor(&[1.0f32, 2.5], &[2]),
        first.client().devices().unwrap(),
    );
    let buffers = Vec::from_iter(devices.iter().map(|it| Buffer::new(it, &ours).unwrap()));
    thread::scope(|threads| {
        for buffer in buffers.iter().cycle().take(6) {
            threads.spawn(|| {
                let outputs = program.run(buffer.device(), &[buffer]).unwrap();
                let result = outputs[0].to_tensor().unwrap();
                assert_eq!(result.to_string(), "[2.0, 5.0]");
                assert_eq!(Some(result.device()), buffer.device().to_dlpack());
                assert_eq!(buffer.to_tensor().unwrap().as_ptr(), ours.as_ptr());
            });
        }
    });
}

#[test]
fn a_program_that_asks_for_donation_writes_no_argument() {
    let device = cpu(&real());
    for attribute in ["tf.aliasing_output = 0 : i32", "jax.buffer_donor = true"] {
        let program = compile(&device, double("2xi32", attribute, "")).unwrap();
        let ours = tensor(&[1, 2], &[2]);
        let shared = Buffer::new(&device, &ours).unwrap();
        let copied = Buffer::copy_of(&device, &ours.raw_view()).unwrap();
        // Twice, so that the second run finds a tensor over the argument.
        for argument in [&shared, &shared, &copied, &copied] {
            let outputs = program.run(&device, &[argument]).unwrap();
            assert_eq!(outputs[0].to_tensor().unwrap().to_string(), "[2, 4]");
            assert_eq!(argument.to_tensor().unwrap().to_string(), "[1, 2]");
        }
        assert_eq!(ours.to_string(), "[1, 2]");
    }
}

#[test]
fn a_result_in_another_order_of_axes_keeps_its_values() {
    let device = cpu(&real());
    let result = r#"mhlo.layout_mode = "{0,2,1}""#;
    let program = compile(&device, double("2x3x4xi32", "", result)).unwrap();
    let argument = Buffer::new(&device, &tensor(&Vec::from_iter(0..24), &[2, 3, 4])).unwrap();
    let output = program.run(&device, &[&argument]).unwrap().remove(0);
    assert_eq!(output.shape().unwrap(), [2, 3, 4]);
    let (view, copy) = (
        output.to_tensor().unwrap(),
        output.copy_to_tensor().unwrap(),
    );
    assert_eq!(
        (view.strides(), copy.strides()),
        (&[1, 8, 2][..], &[12, 4, 1][..])
    );
    for tensor in [view, copy] {
        assert_eq!(
            tensor.to_vec::<i32>().unwrap(),
            Vec::from_iter((0..48).step_by(2))
        );
    }
}

#[test]
fn an_argument_of_the_right_size_but_another_type_is_refused() {
    let device = cpu(&real());
    let run = |program: String, argument: &Buffer| {
        Ok(compile(&device, program)?
            .run(&device, &[argument])?
            .remove(0))
    };
    let by_columns = r#"mhlo.layout_mode = "{0,1}""#;
    let rows = Buffer::new(&device, &tensor(&[0, 1, 2, 3, 4, 5], &[2, 3])).unwrap();
    let columns = run(double("2x3xi32", "", by_columns), &rows).unwrap();
    for (program, argument, takes) in [
        (double("2x3xf32", "", ""), &rows, "float32[2, 3]"),
        (double("3x2xi32", "", ""), &rows, "int32[3, 2]"),
        (
            double("2x3xi32", by_columns, ""),
            &rows,
            "int32[2, 3] with strides [1, 2]",
        ),
        (
            double("2x3xi32", "", ""),
            &columns,
            "int32[2, 3] with strides [3, 1]",
        ),
    ] {
        refused(
            run(program, argument),
            &format!("but the program takes {takes}"),
        );
    }
    let again = run(double("2x3xi32", by_columns, ""), &columns).unwrap();
    assert_eq!(
        again.to_tensor().unwrap().to_string(),
        "[[0, 4, 8],\n [12, 16, 20]]"
    );
    let row = Buffer::new(&device, &tensor(&[1, 2], &[1, 2])).unwrap();
    let either = run(double("1x2xi32", by_columns, ""), &row).unwrap();
    assert_eq!(either.to_tensor().unwrap().to_string(), "[[2, 4]]");
}

#[test]
fn tuples_are_refused() {
    let device = cpu(&real());
    let takes = "func.func @main(%t: tuple<tensor<i32>>) -> tensor<i32> {
        %x = stablehlo.get_tuple_element %t[0] : (tuple<tensor<i32>>) -> tensor<i32>
        return %x : tensor<i32>
    }";
    let nests =
        "func.func @main(%x: tensor<i32>) -> (tuple<tensor<i32>, tensor<i32>>, tensor<i32>) {
        %t = stablehlo.tuple %x, %x : tuple<tensor<i32>, tensor<i32>>
        return %t, %x : tuple<tensor<i32>, tensor<i32>>, tensor<i32>
    }";
    refused(compile(&device, takes), "parameter 0 is a tuple");
    refused(compile(&device, nests), "must be passed array shapes");
}

#[test]
fn results_that_dlpack_cannot_describe_are_refused() {
    let device = cpu(&real());
    let program = "func.func @main(%x: tensor<4xi32>, %n: tensor<i32>)
            -> (tensor<?xi32, #stablehlo.bounds<4>>, !stablehlo.token) {
        %y = stablehlo.set_dimension_size %x, %n, dim = 0
            : (tensor<4xi32>, tensor<i32>) -> tensor<?xi32, #stablehlo.bounds<4>>
        %t = stablehlo.after_all : !stablehlo.token
        return %y, %t : tensor<?xi32, #stablehlo.bounds<4>>, !stablehlo.token
    }";
    let [x, n] = [tensor(&[1, 2, 3, 4], &[4]), tensor(&[2], &[])]
        .map(|it| Buffer::new(&device, &it).unwrap());
    let outputs = compile(&device, program)
        .unwrap()
        .run(&device, &[&x, &n])
        .unwrap();
    assert_eq!(outputs[0].shape().unwrap(), [4]);
    refused(outputs[1].shape(), "has no dtype");
    for (output, words) in outputs
        .iter()
        .zip(["axis 0 has a dynamic extent", "has no dtype"])
    {
        refused(output.to_tensor(), words);
        refused(output.copy_to_tensor(), words);
    }
}

#[test]
fn a_program_may_have_no_arguments_and_no_results() {
    let device = cpu(&real());
    let nothing = compile(&device, "func.func @main() { return }").unwrap();
    assert!(nothing.run(&device, &[]).unwrap().is_empty());
}

#[test]
fn the_compilers_message_reaches_the_caller() {
    let device = cpu(&real());
    let misspelt = double("2xf32", "", "").replace("add", "plus");
    let error = refused(compile(&device, misspelt), "stablehlo.plus");
    assert!(error.downcast_ref::<Status>().is_some());
    for program in [
        &b""[..],
        b"func\0\xff",
        b"ML\xefR\0\0",
        b"func.func @other() { return }",
    ] {
        refused(compile(&device, program), "cannot compile the program: ");
    }
}

#[test]
fn wrong_arguments_are_refused() {
    let (device, stranger) = (cpu(&real()), cpu(&real()));
    let second = device.client().devices().unwrap().remove(1);
    let program = compile(&device, double("2xi32", "", "")).unwrap();
    let pair = |device| Buffer::new(device, &tensor(&[1, 2], &[2])).unwrap();
    let short = Buffer::new(&device, &tensor(&[1], &[1])).unwrap();
    refused(program.run(&device, &[]), "supplied 0");
    refused(program.run(&device, &[&pair(&device); 2]), "supplied 2");
    refused(program.run(&device, &[&short]), "argument 0 is int32[1]");
    refused(
        program.run(&device, &[&pair(&second)]),
        "argument 0 is on CpuDevice(id=1)",
    );
    refused(
        program.run(&device, &[&pair(&stranger)]),
        "belongs to another client",
    );
    refused(
        program.run(&stranger, &[&pair(&stranger)]),
        "compiled by another client",
    );
}

/// Compiled code takes each `bool` to be 0 or 1, and the plugin compares only sizes.
#[test]
fn a_parameter_that_cannot_be_checked_is_refused_unless_it_is_a_token() {
    let device = cpu(&real());
    let deep = format!(
        "func.func @main(%x: tensor<{}i1>) {{ return }}",
        "1x".repeat(65)
    );
    refused(compile(&device, deep), "parameter 0 is not a DLPack tensor");
    let makes = "func.func @main() -> !stablehlo.token {
        %t = stablehlo.after_all : !stablehlo.token
        return %t : !stablehlo.token
    }";
    let takes = "func.func @main(%t: !stablehlo.token) { return }";
    let [makes, takes] = [makes, takes].map(|it| compile(&device, it).unwrap());
    let made = makes.run(&device, &[]).unwrap();
    takes.run(&device, &[&made[0]]).unwrap();
    let byte = Buffer::new(&device, &tensor(&[2u8], &[])).unwrap();
    refused(takes.run(&device, &[&byte]), "size");
}

/// The elements past a dynamic extent were never written.
#[test]
fn dynamic_and_static_extents_do_not_stand_for_each_other() {
    let device = cpu(&real());
    let bounded = "?xi32, #stablehlo.bounds<4>";
    let shorten = format!(
        "func.func @main(%x: tensor<4xi32>, %n: tensor<i32>) -> tensor<{bounded}> {{
            %y = stablehlo.set_dimension_size %x, %n, dim = 0
                : (tensor<4xi32>, tensor<i32>) -> tensor<{bounded}>
            return %y : tensor<{bounded}>
        }}"
    );
    let [x, n] = [tensor(&[1, 2, 3, 4], &[4]), tensor(&[2], &[])]
        .map(|it| Buffer::new(&device, &it).unwrap());
    let short = compile(&device, shorten).unwrap().run(&device, &[&x, &n]);
    for (takes, argument) in [("4xi32", &short.unwrap()[0]), (bounded, &x)] {
        let program = format!("func.func @main(%x: tensor<{takes}>) {{ return }}");
        let program = compile(&device, program).unwrap();
        refused(program.run(&device, &[argument]), "has the dynamic axes");
    }
}

/// Unwinding would free what the plugin may still be using.
#[test]
fn an_exception_ends_the_process_before_it_unwinds_a_caller() {
    struct Witness;
    impl Drop for Witness {
        fn drop(&mut self) {
            println!("unwound");
        }
    }
    if let Some(output) = rerun_alone("an_exception_ends") {
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.ends_with("compiling\n"), "{output:?}");
        assert_eq!(output.status.signal(), Some(SIGABRT));
        return;
    }
    let (device, _witness) = (cpu(&real()), Witness);
    println!("compiling");
    let throws = r#"func.func @main(%x: tensor<3x5xi4>) -> (tensor<3x5xi4> {mhlo.layout_mode = "{0,1}"}) {
        return %x : tensor<3x5xi4>
    }"#;
    let _ = compile(&device, throws);
}
