//! Tensors in and out of Python.
