//! Imports each descriptor case in a file, and prints what came of it.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result};
use dlport_std::{DType, Element, Tensor};
use dlport_tests::{producer::Descriptor, report::Report};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Case {
    id: Value,
    #[serde(flatten)]
    descriptor: Descriptor,
}

pub fn run(report: &mut Report, file: &Path) {
    report.check(&format!("replay {}", file.display()), || {
        let text = fs::read_to_string(file).context("cannot read the cases")?;
        let mut out = io::stdout().lock();
        for case in
            serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter()
        {
            writeln!(out, "{}", replay(case.context("not a descriptor case")?))?;
        }
        Ok(())
    });
}

fn replay(Case { id, descriptor }: Case) -> Value {
    let produced = descriptor.produce();
    // SAFETY: `examine` consumes the tensor, and reads it only if the span holds its elements.
    let mut outcome = match unsafe { produced.import() } {
        Ok(tensor) => examine(tensor, &descriptor),
        Err(error) => json!({ "import": false, "error": error.to_string() }),
    };
    outcome["id"] = id;
    outcome["deleted"] = produced.deleted().into();
    outcome
}

fn examine(mut tensor: Tensor, descriptor: &Descriptor) -> Value {
    let layout = tensor
        .layout()
        .with_byte_offset(descriptor.first_offset as isize);
    let readable = layout
        .and_then(|layout| layout.check_fits(descriptor.span.len()))
        .is_ok();
    let bytes = readable.then(|| dense_hex(&tensor).ok()).flatten();
    let (typed, mutable) = match tensor.dtype() {
        // Only a view of `bool`s reads its elements when it is taken.
        DType::BOOL if readable => grants::<bool>(&mut tensor),
        DType::I8 => grants::<i8>(&mut tensor),
        DType::I16 => grants::<i16>(&mut tensor),
        DType::I32 => grants::<i32>(&mut tensor),
        DType::I64 => grants::<i64>(&mut tensor),
        DType::U8 => grants::<u8>(&mut tensor),
        DType::U16 => grants::<u16>(&mut tensor),
        DType::U32 => grants::<u32>(&mut tensor),
        DType::U64 => grants::<u64>(&mut tensor),
        DType::F32 => grants::<f32>(&mut tensor),
        DType::F64 => grants::<f64>(&mut tensor),
        _ => (false, false),
    };
    json!({ "import": true, "contiguous": tensor.is_contiguous(), "bytes": bytes, "typed": typed, "mutable": mutable })
}

fn dense_hex(tensor: &Tensor) -> Result<String> {
    Ok(hex::encode(
        Tensor::copy_of(&tensor.raw_view())?.raw_view().as_bytes()?,
    ))
}

/// Whether a shared view is granted, and whether a mutable one is.
fn grants<T: Element>(tensor: &mut Tensor) -> (bool, bool) {
    // SAFETY: the producer never touches the memory again.
    unsafe { tensor.assume_exclusive() };
    (tensor.view::<T>().is_ok(), tensor.view_mut::<T>().is_ok())
}
