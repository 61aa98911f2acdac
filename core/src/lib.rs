//! Zero-copy, checked DLPack tensor exchange.
#![no_std]
