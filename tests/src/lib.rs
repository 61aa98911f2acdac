//! What the tests and suites share.

pub mod model;
pub mod producer;
pub mod report;
pub mod tools;
