//! The oneDNN bridge against the real library. `cargo xtask runtimes` runs these.

#![cfg(feature = "onednn")]

#[path = "../bridges/mod.rs"]
mod bridges;
mod layouts;
mod lifetimes;
mod loading;
mod values;

use dlport_std::onednn::{Engine, EngineKind, Library, Memory, Stream, StreamFlags};
use dlport_std::{DType, Error, Tensor};

const SPY: &str = "DLPORT_ONEDNN_SPY";

fn load(variable: &str) -> Result<Library, Error> {
    // SAFETY: the suite names oneDNN, or the spy that stands before it.
    unsafe { Library::load(bridges::path(variable)) }
}

fn real() -> Library {
    load("DLPORT_ONEDNN").unwrap()
}

/// The real library behind `spy.c`. It is loaded first, so that its own calls go uncounted.
fn spied() -> Library {
    real();
    load(SPY).unwrap()
}

fn stream_of(library: &Library) -> Stream {
    let engine = Engine::new(library, EngineKind::Cpu, 0).unwrap();
    Stream::new(&engine, StreamFlags::Default).unwrap()
}

fn zeros(stream: &Stream, dtype: DType, shape: &[usize]) -> Memory<'static> {
    Memory::new(stream.engine(), &Tensor::zeros(dtype, shape).unwrap()).unwrap()
}

/// A row-major tensor of `dtype`, made by oneDNN.
fn reordered(source: &Tensor, dtype: DType) -> Result<Tensor, Error> {
    let mut stream = stream_of(&real());
    let mut destination = Memory::new(stream.engine(), &Tensor::zeros(dtype, source.shape())?)?;
    stream.reorder(&Memory::new(stream.engine(), source)?, &mut destination)?;
    stream.wait()?;
    destination.to_tensor()
}
