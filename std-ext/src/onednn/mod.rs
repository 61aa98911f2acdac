//! Tensors as oneDNN memory objects, and the streams that work on them.
//!
//! ```no_run
//! use dlport_std::onednn::{Engine, EngineKind, Library, Memory, Stream, StreamFlags};
//! use dlport_std::{DType, Tensor};
//!
//! // SAFETY: this is oneDNN.
//! let library = unsafe { Library::load("libdnnl.so.3") }?;
//! let engine = Engine::new(&library, EngineKind::Cpu, 0)?;
//! let mut stream = Stream::new(&engine, StreamFlags::Default)?;
//!
//! let floats = Tensor::from_vec(vec![1.0f32, 2.0, 3.0, 400.0], &[2, 2])?;
//! let source = Memory::new(&engine, &floats.permute(&[1, 0])?)?;
//! let mut bytes = Memory::new(&engine, &Tensor::zeros(DType::U8, &[2, 2])?)?;
//! stream.reorder(&source, &mut bytes)?;
//! stream.wait()?;
//! assert_eq!(bytes.to_tensor()?.as_slice::<u8>()?, [1, 3, 2, 255]);
//! # Ok::<(), dlport_std::Error>(())
//! ```

mod descriptor;
mod engine;
mod ffi;
mod library;
mod memory;
mod owned;
mod reorder;
mod scope;
mod status;
mod stream;

pub use engine::{Engine, EngineKind};
pub use library::Library;
pub use memory::Memory;
pub use scope::Scope;
pub use status::Status;
pub use stream::{Stream, StreamFlags};

#[cfg(doctest)]
#[doc = include_str!("../../docs/onednn.md")]
struct Manual;
