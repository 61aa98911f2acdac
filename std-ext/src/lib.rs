//! Arc-backed DLPack tensors.
