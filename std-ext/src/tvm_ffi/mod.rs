//! Tensors in and out of TVM-FFI.
