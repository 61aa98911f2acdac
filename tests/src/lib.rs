//! What the tests and suites share.

mod forever;
#[cfg(doctest)]
mod manual;
pub mod model;
pub mod producer;
pub mod report;
pub mod tools;

pub use forever::forever;
