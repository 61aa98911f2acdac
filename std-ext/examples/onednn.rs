//! Multiplies two matrices with oneDNN, through its raw handles.
//!
//! `cargo run --features onednn --example onednn -- PATH/TO/libdnnl.so.3`

use std::{
    env,
    error::Error,
    ffi::{c_int, c_void},
    ptr::{null, null_mut},
};

use dlport_std::onednn::{Engine, EngineKind, Library, Memory, Stream, StreamFlags};
use dlport_std::{DType, Tensor};

const DNNL_ARG_SRC: c_int = 1;
const DNNL_ARG_DST: c_int = 17;
const DNNL_ARG_WEIGHTS: c_int = 33;

type Handle = *mut c_void;
type Const = *const c_void;
/// Takes the engine, the descriptors of source, weights, bias and destination, and attributes.
type PlanMatmul =
    unsafe extern "C" fn(*mut Handle, Handle, Const, Const, Const, Const, Const) -> u32;
type Create = unsafe extern "C" fn(*mut Handle, Const) -> u32;
type Destroy = unsafe extern "C" fn(Handle) -> u32;

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args_os().nth(1).ok_or("give the path of libdnnl")?;
    // SAFETY: whoever runs this names the real oneDNN.
    let library = unsafe { Library::load(path) }?;
    let engine = Engine::new(&library, EngineKind::Cpu, 0)?;
    let mut stream = Stream::new(&engine, StreamFlags::Default)?;

    let left = Tensor::from_vec(vec![1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[2, 3])?;
    let right = Tensor::from_vec(vec![1.0f32, 0.0, 1.0, 0.0, 1.0, 1.0], &[2, 3])?;
    let left = Memory::new(&engine, &left)?;
    let right = Memory::new(&engine, &right.permute(&[1, 0])?)?;
    let mut product = Memory::new(&engine, &Tensor::zeros(DType::F32, &[2, 2])?)?;

    // SAFETY: the types are those of `dnnl.h`. The matmul is made here for these descriptors, writes
    // only its destination, and is destroyed after the wait.
    unsafe {
        let plan_matmul: PlanMatmul = library.function("dnnl_matmul_primitive_desc_create")?;
        let destroy_plan: Destroy = library.function("dnnl_primitive_desc_destroy")?;
        let create: Create = library.function("dnnl_primitive_create")?;
        let destroy: Destroy = library.function("dnnl_primitive_destroy")?;

        let (mut plan, mut matmul) = (null_mut(), null_mut());
        let [a, b, c] = [&left, &right, &product].map(Memory::as_raw_descriptor);
        library.check(plan_matmul(
            &mut plan,
            engine.as_raw(),
            a,
            b,
            null(),
            c,
            null(),
        ))?;
        let created = create(&mut matmul, plan);
        destroy_plan(plan);
        library.check(created)?;

        let inputs = [(DNNL_ARG_SRC, &left), (DNNL_ARG_WEIGHTS, &right)];
        let outputs = &mut [(DNNL_ARG_DST, &mut product)];
        let ran = stream.scope(|scope| scope.execute(matmul, &inputs, outputs));
        destroy(matmul);
        ran?;
    }

    let mut integers = Memory::new(&engine, &Tensor::zeros(DType::I32, &[2, 2])?)?;
    stream.reorder(&product, &mut integers)?;
    stream.wait()?;
    println!("{library:?}\n{}", integers.to_tensor()?);
    Ok(())
}
