//! Lending tensors to another core.
