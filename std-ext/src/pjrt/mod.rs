//! Tensors as PJRT buffers, and StableHLO programs that run on them.
//!
//! ```no_run
//! use dlport_std::pjrt::{Buffer, Client, Executable, Plugin};
//! use dlport_std::{Device, Tensor};
//!
//! const DOUBLE: &str = "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
//!     %y = stablehlo.add %x, %x : tensor<2xf32>
//!     return %y : tensor<2xf32>
//! }";
//!
//! // SAFETY: this is a PJRT plugin.
//! let plugin = unsafe { Plugin::load("./xla_cpu_pjrt.so") }?;
//! let client = Client::new(&plugin, &[])?;
//! let device = client.device(Device::CPU)?;
//! // SAFETY: the program has no custom calls, and makes no promises.
//! let double = unsafe { Executable::compile(&client, DOUBLE) }?;
//!
//! let tensor = Tensor::from_vec(vec![1.0f32, 2.0], &[2])?;
//! let outputs = double.run(&device, &[&Buffer::copy_of(&device, &tensor.raw_view())?])?;
//! assert_eq!(outputs[0].to_tensor()?.as_slice::<f32>()?, [2.0, 4.0]);
//! # Ok::<(), dlport_std::Error>(())
//! ```

/// Calls a function of a plugin with these arguments, and zero for the rest. Gives the arguments
/// back, with their outputs filled in. It is as `unsafe` as [`Plugin::call`].
macro_rules! call {
    ($plugin:expr, $function:ident { $($field:ident $(: $value:expr)?),* $(,)? }) => {{
        #[allow(unused_mut, reason = "one function has no arguments")]
        let mut arguments = $crate::pjrt::ffi::$function::default();
        $(arguments.$field = call!(@value $field $($value)?);)*
        $plugin.call(arguments)
    }};
    (@value $field:ident) => { $field };
    (@value $field:ident $value:expr) => { $value };
}

#[macro_use]
mod declarations;

mod buffer;
mod client;
mod description;
mod device;
mod dtype;
mod executable;
mod ffi;
mod plugin;
mod readback;
mod signature;
mod status;
mod storage;
mod topology;
mod value;

pub use buffer::Buffer;
pub use client::Client;
pub use description::DeviceDescription;
pub use device::Device;
pub use executable::Executable;
pub use plugin::Plugin;
pub use status::Status;
pub use topology::Topology;
pub use value::Value;

#[cfg(doctest)]
#[doc = include_str!("../../docs/pjrt.md")]
struct Manual;
