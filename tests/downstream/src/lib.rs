//! Compiles only if the core's errors survive `thiserror-no-std/std`.

#![no_std]

pub fn parse(name: &str) -> Result<dlport::DType, impl core::error::Error> {
    name.parse()
}
