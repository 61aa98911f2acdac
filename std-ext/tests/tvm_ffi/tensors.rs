//! Tensors in and out, and the flags and checks that TVM-FFI lacks.

use dlport_std::tvm_ffi::{Function, TensorRef, Value};
use dlport_std::{DType, Device, ErrorKind, Flags, Legacy, Tensor, Versioned};

use crate::common::{Drops, Outcome, axpy, call, floats, peer, raised, runtime};

/// The tensor as it comes out through each ABI.
fn exports(tensor: &TensorRef) -> Outcome<[Tensor; 2]> {
    // SAFETY: no test writes a tensor while it views one of these.
    unsafe {
        Ok([
            tensor.to_versioned()?.try_into()?,
            tensor.to_legacy()?.try_into()?,
        ])
    }
}

fn share(tensor: Versioned) -> Outcome<TensorRef> {
    // SAFETY: no test passes such a tensor where it would be written.
    unsafe { TensorRef::from_versioned(&runtime(), tensor) }
}

fn share_legacy(tensor: Legacy) -> Outcome<TensorRef> {
    // SAFETY: as in `share`.
    unsafe { TensorRef::from_legacy(&runtime(), tensor) }
}

#[test]
fn every_layout_crosses_on_both_abis_in_place() -> Outcome {
    let base = Tensor::from_vec((0..24).collect::<Vec<i32>>(), &[2, 3, 4])?;
    let deep = [[1; 63].as_slice(), &[24]].concat();
    for original in [
        base.clone(),
        base.permute(&[2, 0, 1])?,
        base.flip(1)?.slice(2, 1.., 2)?,
        base.broadcast(&[5, 2, 3, 4])?,
        base.reshape(&[24])?.select(0, 7)?,
        base.reshape(&deep)?,
        base.slice(1, 0..0, 1)?,
    ] {
        for held in [
            share(original.to_versioned()?)?,
            share_legacy(original.to_legacy_ignoring_read_only()?)?,
        ] {
            let (layout, device) = (held.layout()?, held.device()?);
            assert_eq!((layout.shape(), device), (original.shape(), Device::CPU));
            assert_eq!(
                held.copy_to_tensor()?.as_slice::<i32>()?,
                original.to_vec::<i32>()?
            );
            for back in exports(&held)? {
                assert_eq!(
                    (back.shape(), back.strides()),
                    (original.shape(), original.strides())
                );
                assert!(original.is_empty() || back.as_ptr() == original.as_ptr());
                assert_eq!(back.to_vec::<i32>()?, original.to_vec::<i32>()?);
            }
        }
    }
    Ok(())
}

#[test]
fn a_kernel_writes_the_very_vector_that_we_get_back() -> Outcome {
    let elements = vec![10.0f32, 20.0];
    let address = elements.as_ptr();
    let y = TensorRef::new(&runtime(), Tensor::from_vec(elements, &[2])?)?;
    let reversed = floats(&[1.0, 2.0]).flip(0)?;
    let x = TensorRef::new(&runtime(), reversed)?;
    assert_eq!(
        axpy().call(&[3.into(), x.into(), y.clone().into()])?,
        Value::Int(2)
    );
    let elements = y.try_into_tensor()?.try_into_vec::<f32>().unwrap();
    assert_eq!(
        (elements.as_ptr(), &elements[..]),
        (address, &[16.0, 23.0][..])
    );
    Ok(())
}

#[test]
fn a_safe_call_gets_nothing_that_it_must_not_write() -> Outcome {
    let kept = floats(&[1.0]);
    let constant = Tensor::try_from(Versioned::export_buffer(&[1.0f32], &[1])?)?;
    let imported = Tensor::try_from(floats(&[1.0]).into_versioned()?)?;
    let repeated = floats(&[1.0]).broadcast(&[2])?;
    for (tensor, cause) in [
        (kept.clone(), "the tensor's memory is shared"),
        (constant, "the tensor is read-only"),
        (imported, "the tensor's memory is shared"),
        (repeated, "overlap"),
    ] {
        let address = tensor.as_ptr();
        let refused = TensorRef::new(&runtime(), tensor).unwrap_err();
        assert!(refused.to_string().contains(cause), "{refused}");
        let tensor = refused.into_inner();
        assert_eq!(tensor.as_ptr(), address);
        TensorRef::new(&runtime(), Tensor::copy_of(&tensor.raw_view())?)?;
    }
    Ok(())
}

#[test]
fn a_tensor_is_not_ours_again_while_anything_could_write_it() -> Outcome {
    let mut tensor = TensorRef::new(&runtime(), floats(&[1.0]))?;
    type Hold = fn(&TensorRef) -> Outcome<Box<dyn std::any::Any>>;
    let holders: [Hold; 3] = [
        |tensor| Ok(Box::new(tensor.clone())),
        |tensor| Ok(Box::new(call("ffi.Array", &[tensor.clone().into()])?)),
        |tensor| Ok(Box::new(exports(tensor)?)),
    ];
    for hold in holders {
        let _holder = hold(&tensor)?;
        let refused = tensor.try_into_tensor().unwrap_err();
        assert_eq!(refused.error().kind(), ErrorKind::NotExclusive);
        tensor = refused.into_inner();
    }
    tensor.try_into_tensor()?.view_mut::<f32>()?;
    Ok(())
}

#[test]
fn a_round_trip_does_not_make_a_tensor_writable() -> Outcome {
    let held = share(Versioned::export_buffer(&[1.0f32], &[1])?)?;
    // SAFETY: nothing writes it.
    assert_eq!(unsafe { held.to_versioned() }?.flags()?, Flags::READ_ONLY);
    let [versioned, legacy] = exports(&held)?;
    held.try_into_tensor().unwrap_err();
    for (mut back, cause) in [
        (versioned, ErrorKind::ReadOnly),
        (legacy, ErrorKind::NotExclusive),
    ] {
        assert_eq!(back.view_mut::<f32>().unwrap_err().kind(), Some(cause));
    }
    Ok(())
}

#[test]
fn a_foreign_tensor_is_copied_or_exported_but_never_taken() -> Outcome {
    let drops = Drops::default();
    let Value::Tensor(made) = peer("make").call(&[drops.function()?.into()])? else {
        panic!("not a tensor");
    };
    let made = made.try_into_tensor().unwrap_err().into_inner();
    let (copy, [shared, _]) = (made.copy_to_tensor()?, exports(&made)?);
    drop(made);
    assert_eq!(
        (shared.as_slice::<f32>()?, drops.count()),
        (&[7.0, 8.0][..], 0)
    );
    drop(shared);
    assert_eq!(
        (copy.as_slice::<f32>()?, drops.count()),
        (&[7.0, 8.0][..], 1)
    );
    Ok(())
}

#[test]
fn what_the_runtime_would_not_check_is_refused_and_deleted_once() -> Outcome {
    let drops = Drops::default();
    let (future, negative) = (
        Versioned::export(drops.owner())?,
        Legacy::export(drops.owner())?,
    );
    // SAFETY: the structs are ours, and their deleter reads neither field.
    unsafe {
        (*future.as_ptr()).version.major = 2;
        (*negative.as_ptr()).dl_tensor.ndim = -1;
    }
    assert_eq!(
        share(future).unwrap_err().kind(),
        Some(ErrorKind::Version { major: 2, minor: 4 })
    );
    assert_eq!(
        share_legacy(negative).unwrap_err().kind(),
        Some(ErrorKind::NegativeRank { rank: -1 })
    );
    assert_eq!(drops.count(), 2);
    Ok(())
}

#[test]
fn what_the_runtime_refuses_is_deleted_once_with_its_message() -> Outcome {
    let (drops, dtype) = (Drops::default(), "int4_padded".parse::<DType>()?);
    let padded = Versioned::export(drops.owner())?;
    // SAFETY: the struct is ours, and now addresses fewer bytes.
    unsafe {
        (*padded.as_ptr()).dl_tensor.dtype = dtype.into();
        (*padded.as_ptr()).flags = Flags::IS_SUBBYTE_TYPE_PADDED.bits();
    }
    assert_eq!(
        raised(share(padded)).message(),
        "Subbyte type padded is not yet supported"
    );
    assert_eq!(drops.count(), 1);

    let refused = TensorRef::new(&runtime(), Tensor::zeros(dtype, &[2])?).unwrap_err();
    assert_eq!(
        refused.error().kind(),
        ErrorKind::PaddedNeedsFlags { dtype }
    );
    Ok(())
}

#[test]
fn a_producer_that_changes_its_shape_later_changes_nothing() -> Outcome {
    let managed = Versioned::export_buffer(vec![0u8; 6], &[2, 3])?;
    // SAFETY: the struct is live.
    let shape = unsafe { (*managed.as_ptr()).dl_tensor.shape };
    let held = share(managed)?;
    // SAFETY: the producer's block lives as long as `held`, and validation is over.
    unsafe { shape.write(1 << 40) };
    assert_eq!(held.layout()?.shape(), [2, 3]);
    Ok(())
}

#[test]
fn a_closure_reads_writes_and_forwards_what_is_lent() -> Outcome {
    let borrower = Function::new(&runtime(), |arguments| {
        assert_eq!(
            arguments[1..],
            ["a raw C string".into(), b"by\0tes".to_vec().into()]
        );
        let lent = arguments[0].as_tensor()?;
        let x = TensorRef::new(&runtime(), lent.copy_to_tensor()?)?;
        axpy().call(&[10.into(), x.into(), lent.clone().into()])?;
        // SAFETY: the peer lends its own array for writing, and nothing else uses it now.
        *unsafe { lent.raw_view_mut() }?
            .typed::<f32>()?
            .get_mut(&[0])? += 0.5;
        Ok(Value::None)
    })?;
    assert_eq!(peer("lend").call(&[borrower.into()])?, Value::Float(11.5));
    Ok(())
}
