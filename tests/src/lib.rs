//! What the tests and suites share.

pub mod report;
pub mod tools;
