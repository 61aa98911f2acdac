//! One tensor through oneDNN, TVM-FFI and PJRT. `cargo xtask runtimes` runs this.

#![cfg(all(feature = "onednn", feature = "pjrt", feature = "tvm-ffi"))]

mod bridges;

use std::{error::Error, path::Path};

use bridges::{counted, path, tensor};
use dlport_std::onednn::{Engine, EngineKind, Library, Memory, Stream, StreamFlags};
use dlport_std::pjrt::{Buffer, Client, Executable, Plugin};
use dlport_std::tvm_ffi::{Module, Runtime, TensorRef};
use dlport_std::{DType, Device, Tensor};

const NEGATE: &str = "func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
    %y = stablehlo.negate %x : tensor<4xf32>
    return %y : tensor<4xf32>
}";

#[test]
fn one_tensor_passes_through_all_three_without_a_copy() -> Result<(), Box<dyn Error>> {
    // SAFETY: the suite names the real libraries and our own kernel. oneDNN comes first, because
    // it brings the newest libstdc++.
    let (onednn, tvm, plugin, axpy) = unsafe {
        let onednn = Library::load(path("DLPORT_ONEDNN"))?;
        let tvm = Runtime::load(path("DLPORT_TVM_FFI"))?;
        let kernel = Path::new(&path("DLPORT_TVM_MODULES")).join("libtvm_kernel.so");
        let axpy = Module::load(&tvm, kernel)?.function("axpy")?;
        (onednn, tvm, Plugin::load(path("DLPORT_PJRT"))?, axpy)
    };
    let (ours, releases) = counted(&[0.0f32; 4], &[4]);
    let address = ours.as_ptr();

    // oneDNN fills it.
    let engine = Engine::new(&onednn, EngineKind::Cpu, 0)?;
    let mut stream = Stream::new(&engine, StreamFlags::Default)?;
    let mut memory = Memory::new(&engine, &{ ours })?;
    stream.reorder(
        &Memory::new(&engine, &tensor(&[1u8, 2, 3, 4], &[4]))?,
        &mut memory,
    )?;
    stream.wait()?;
    let ours = { memory }.to_tensor()?;

    // A TVM-FFI kernel adds to it.
    let (x, y) = (
        TensorRef::new(&tvm, tensor(&[5.0f32; 4], &[4]))?,
        TensorRef::new(&tvm, ours)?,
    );
    axpy.call(&[2.0.into(), x.into(), y.clone().into()])?;
    let ours = y.try_into_tensor().map_err(|refused| refused.error())?;

    // PJRT views it, and oneDNN reads what PJRT computes.
    let device = Client::new(&plugin, &[])?.device(Device::CPU)?;
    let buffer = Buffer::new(&device, &{ ours })?;
    let ours = buffer.to_tensor()?;
    // SAFETY: the program has no custom calls, and makes no promises.
    let negate = unsafe { Executable::compile(device.client(), NEGATE) }?;
    let negated = negate.run(&device, &[&{ buffer }])?[0].to_tensor()?;
    let mut bytes = Memory::new(&engine, &Tensor::zeros(DType::I8, &[4])?)?;
    stream.reorder(&Memory::new(&engine, &negated)?, &mut bytes)?;
    stream.wait()?;
    assert_eq!(bytes.to_tensor()?.as_slice::<i8>()?, [-11, -12, -13, -14]);
    assert!(
        TensorRef::new(&tvm, negated).is_err(),
        "a kernel could write PJRT's buffer"
    );

    drop((device, negate, stream, engine));
    assert_eq!(ours.as_slice::<f32>()?, [11.0, 12.0, 13.0, 14.0]);
    assert_eq!((ours.as_ptr(), releases.count()), (address, 0));
    drop(ours);
    assert_eq!(releases.count(), 1);
    Ok(())
}
