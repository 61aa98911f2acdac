//! A bridge to [TVM-FFI](https://tvm.apache.org/ffi/), which is loaded at run time.
//!
//! ```no_run
//! use dlport_std::Tensor;
//! use dlport_std::tvm_ffi::{Module, Runtime, TensorRef};
//!
//! // SAFETY: both libraries are trusted, and the kernel checks its arguments.
//! let runtime = unsafe { Runtime::load("libtvm_ffi.so") }?;
//! let axpy = unsafe { Module::load(&runtime, "./libtvm_kernel.so") }?.function("axpy")?;
//!
//! let x = TensorRef::new(&runtime, Tensor::from_vec(vec![1.0f32, 2.0], &[2])?)?;
//! let y = TensorRef::new(&runtime, Tensor::from_vec(vec![10.0f32, 20.0], &[2])?)?;
//! axpy.call(&[2.0.into(), x.into(), y.clone().into()])?;
//! assert_eq!(y.try_into_tensor()?.as_slice::<f32>()?, [12.0, 24.0]);
//! # Ok::<(), dlport_std::Error>(())
//! ```
//!
//! # Trusted functions
//!
//! Calling a [`Function`] is safe, so the `unsafe` word is given where foreign code is chosen:
//! in [`Runtime::function`] and [`Module::load`]. It says that, for the arguments that they
//! will get, those functions and any that they hand out:
//!
//! - keep to TVM-FFI's calling convention, and have no undefined behaviour;
//! - may be called and released on any thread, and called on several at once, if Rust code does so:
//!   a [`Function`] is `Send` and `Sync`;
//! - hand out only tensors whose elements are live and initialised, and objects whose reflected
//!   fields can be read;
//! - keep no [lent](TensorRef) tensor past the call, as a container such as `ffi.Array` would;
//! - leave no tensor or object in use by another thread while Rust code can reach it, unless all
//!   of them only read it;
//! - do not use the runtime's tables of functions and types, which have no lock, while another
//!   thread registers, unregisters or loads a module, and do not change them while another uses them.
//!
//! They may write any tensor that they are given, and keep one that is not lent to write in a later
//! call on the same thread.

mod any;
mod closure;
mod function;
mod lent;
mod module;
mod object;
mod raised;
mod runtime;
mod sys;
mod tables;
mod tensor;
mod value;

pub use function::Function;
pub use module::Module;
pub use object::Object;
pub use raised::Raised;
pub use runtime::Runtime;
pub use tensor::TensorRef;
pub use value::Value;

#[cfg(doctest)]
#[doc = include_str!("../../docs/tvm-ffi.md")]
struct Manual;
