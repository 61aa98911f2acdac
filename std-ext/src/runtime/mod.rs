//! What the bridges to runtimes share.

#[cfg(any(feature = "pjrt", feature = "tvm-ffi"))]
pub(crate) mod c;
mod library;

pub(crate) use library::Library;

/// The cause of an [`Error`](crate::Error), before its context is known.
#[cfg(any(feature = "onednn", feature = "pjrt"))]
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// A layout, as an error names it.
#[cfg(any(feature = "onednn", feature = "pjrt"))]
pub(crate) fn label<const N: usize>(layout: &dlport::capped::Layout<N>) -> String {
    let (dtype, shape, strides) = (layout.dtype(), layout.shape(), layout.strides());
    format!("{dtype}{shape:?} with strides {strides:?}")
}

/// Lets `into` make each of these variants of the `Value` that is in scope.
#[cfg(any(feature = "pjrt", feature = "tvm-ffi"))]
macro_rules! conversions {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(payload: $source) -> Self {
                Self::$variant(payload.into())
            }
        }
    )*};
}
#[cfg(any(feature = "pjrt", feature = "tvm-ffi"))]
pub(crate) use conversions;
