//! Conversions to and from other crates' arrays.
