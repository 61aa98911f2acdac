//! Every kind of value, through the runtime and back.

use dlport_std::tvm_ffi::{Function, Object, TensorRef, Value};
use dlport_std::{DType, Device, DeviceType, ErrorKind};

use crate::common::{Drops, Outcome, call, echo, floats, message, peer, raised, runtime};

fn object(name: &str, arguments: &[Value]) -> Outcome<Object> {
    call(name, arguments)?.as_object().cloned()
}

#[test]
fn every_kind_of_value_crosses_both_ways() -> Outcome {
    let first = Function::new(&runtime(), |arguments| Ok(arguments[0].clone()))?;
    let mut values = vec![
        Value::None,
        i64::MIN.into(),
        (-1.5).into(),
        true.into(),
        false.into(),
        DType::BF16.into(),
        Device::new(DeviceType::Cuda, 3).into(),
        "é\0ü".into(),
        Value::Shape(vec![]),
        Value::Shape(vec![2, -1, i64::MAX]),
        TensorRef::new(&runtime(), floats(&[1.0]))?.into(),
        first.clone().into(),
        object("ffi.Array", &[])?.into(),
    ];
    // Up to 7 bytes are stored inline.
    for len in 0..=9 {
        values.extend([
            "abc\0efghi"[..len].into(),
            b"\xff\0cdefghi"[..len].to_vec().into(),
        ]);
    }
    for value in values {
        assert_eq!(echo(value.clone())?, value);
        assert_eq!(first.call(std::slice::from_ref(&value))?, value);
    }
    Ok(())
}

#[test]
fn the_runtime_reads_values_as_we_mean_them() -> Outcome {
    let values = [
        Value::None,
        7.into(),
        1.5.into(),
        true.into(),
        DType::F16.into(),
        Device::new(DeviceType::Cuda, 3).into(),
        "short".into(),
        "rather longer".into(),
        b"by".to_vec().into(),
        Value::Shape(vec![2, 3]),
    ];
    let printed = call("ffi.ReprPrint", &[call("ffi.Array", &values)?])?;
    let expected =
        r#"(None, 7, 1.5, True, float16, cuda:3, "short", "rather longer", b"by", Shape(2, 3))"#;
    assert_eq!(printed, expected.into());
    Ok(())
}

#[test]
fn a_string_that_is_not_utf8_arrives_as_its_bytes() -> Outcome {
    let bytes = b"not UTF-8: \xff";
    for start in [0, 9] {
        let string = peer("as_string").call(&[bytes.to_vec().into(), (start as i64).into()])?;
        assert_eq!(string, bytes[start..].to_vec().into());
    }
    Ok(())
}

#[test]
fn what_a_value_cannot_hold_is_an_error() -> Outcome {
    let forge = |index: i64, payload: i64| peer("forge").call(&[index.into(), payload.into()]);
    assert_eq!(forge(2, 2)?, Value::Bool(true));
    for pointer in [4, 7] {
        assert_eq!(
            raised(forge(pointer, 0)).message(),
            format!("cannot hold a value of type index {pointer}")
        );
    }
    assert_eq!(
        forge(5, 99).unwrap_err().kind(),
        Some(ErrorKind::UnknownDType { code: 99 })
    );
    assert_eq!(
        forge(6, 99).unwrap_err().kind(),
        Some(ErrorKind::UnknownDevice { code: 99 })
    );
    let dtype = "int4_padded".parse()?;
    assert_eq!(
        echo(Value::DType(dtype)).unwrap_err().kind(),
        Some(ErrorKind::PaddedNeedsFlags { dtype })
    );
    Ok(())
}

#[test]
fn an_object_gives_its_type_key_and_inherited_fields() -> Outcome {
    let key = "testing.TestObjectDerived";
    let (map, array) = (call("ffi.Map", &[])?, call("ffi.Array", &[1.into()])?);
    let fields = [
        ("v_i64", Value::Int(-4)),
        ("v_f64", 0.5.into()),
        ("v_str", "a string object".into()),
        ("v_map", map),
        ("v_array", array),
    ];
    let mut arguments = vec![key.into()];
    arguments.extend(
        fields
            .iter()
            .flat_map(|(name, value)| [(*name).into(), value.clone()]),
    );
    let object = object("ffi.MakeObjectFromPackedArgs", &arguments)?;

    assert_eq!(object.type_key(), key);
    assert_eq!(object.field_names(), fields.each_ref().map(|field| field.0));
    for (name, value) in fields {
        assert_eq!(object.field(name)?, value);
    }
    assert_eq!(
        message(object.field("v_i64\0")),
        r#"cannot read "v_i64\0" of testing.TestObjectDerived: its fields are ["v_i64", "v_f64", "v_str", "v_map", "v_array"]"#
    );
    Ok(())
}

#[test]
fn each_handle_holds_one_reference() -> Outcome {
    let array = object("ffi.Array", &[])?;
    assert_eq!(
        (array.type_key(), array.field_names()),
        ("ffi.Array".into(), vec![])
    );
    let argument = [Value::Object(array)];
    let count = || call("testing.object_use_count", &argument)?.as_int();
    let alone = count()?;
    let others = (argument.clone(), call("testing.echo", &argument)?);
    assert_eq!(count()?, alone + 2);
    drop(others);
    assert_eq!(count()?, alone);
    Ok(())
}

#[test]
fn each_accessor_takes_its_own_kind_and_names_any_other() -> Outcome {
    type Copy = fn(&Value) -> Outcome<Value>;
    let kinds: [(Value, &str, Copy); 11] = [
        (7.into(), "an integer", |it| Ok(it.as_int()?.into())),
        (0.5.into(), "a float", |it| Ok(it.as_float()?.into())),
        (true.into(), "a boolean", |it| Ok(it.as_bool()?.into())),
        (DType::F16.into(), "a dtype", |it| Ok(it.as_dtype()?.into())),
        (Device::CPU.into(), "a device", |it| {
            Ok(it.as_device()?.into())
        }),
        ("a".into(), "a string", |it| Ok(it.as_str()?.into())),
        (vec![1u8].into(), "bytes", |it| {
            Ok(it.as_bytes()?.to_vec().into())
        }),
        (vec![1i64].into(), "a shape", |it| {
            Ok(it.as_shape()?.to_vec().into())
        }),
        (Drops::default().tensor()?.into(), "a tensor", |it| {
            Ok(it.as_tensor()?.clone().into())
        }),
        (peer("lend").into(), "a function", |it| {
            Ok(it.as_function()?.clone().into())
        }),
        (call("ffi.Array", &[])?, "ffi.Array", |it| {
            Ok(it.as_object()?.clone().into())
        }),
    ];
    for &(_, wanted, copy) in &kinds {
        let copy = Function::new(&runtime(), move |arguments| copy(&arguments[0]))?;
        for (value, found, _) in &kinds {
            let outcome = copy.call(std::slice::from_ref(value));
            match (wanted, *found) {
                ("a float", "an integer") => assert_eq!(outcome?, Value::Float(7.0)),
                _ if wanted == *found => assert_eq!(outcome?, *value),
                _ => {
                    let error = raised(outcome);
                    assert_eq!(error.kind(), "TypeError");
                    assert!(error.message().ends_with(&format!(", found {found}")));
                }
            }
        }
        assert!(message(copy.call(&[Value::None])).ends_with("found none"));
    }
    Ok(())
}
