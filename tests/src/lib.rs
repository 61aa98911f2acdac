//! What the tests and suites share.

#[cfg(doctest)]
mod manual;
pub mod model;
pub mod producer;
pub mod report;
pub mod tools;
