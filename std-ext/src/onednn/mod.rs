//! Tensors in and out of oneDNN.
