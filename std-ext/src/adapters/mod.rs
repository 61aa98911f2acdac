//! Conversions to and from other crates' arrays.

#[cfg(any(
    feature = "candle-0_11",
    feature = "image-0_25",
    feature = "ndarray-0_17"
))]
mod axes;
#[cfg(feature = "candle-0_11")]
pub mod candle_0_11;
#[cfg(feature = "image-0_25")]
pub mod image_0_25;
#[cfg(feature = "ndarray-0_17")]
pub mod ndarray_0_17;
#[cfg(feature = "safetensors-0_8")]
pub mod safetensors_0_8;

#[cfg(all(
    doctest,
    feature = "candle-0_11",
    feature = "image-0_25",
    feature = "ndarray-0_17",
    feature = "safetensors-0_8"
))]
#[doc = include_str!("../../docs/adapters.md")]
struct Manual;
