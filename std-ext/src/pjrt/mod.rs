//! Tensors in and out of a PJRT plugin.
