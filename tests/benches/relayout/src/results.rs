//! What the benchmark reports. `cargo xtask bench` compiles this file too, to read it back.

use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
pub struct Results {
    pub rows: Vec<Row>,
    pub spread: Spread,
    pub scaling: Vec<Scaling>,
}

/// One piece of work. Rates are in GB/s of payload.
#[derive(Deserialize, Serialize)]
pub struct Row {
    pub name: String,
    pub work: String,
    pub ours: f64,
    pub memcpy: f64,
    pub peers: Vec<(String, f64)>,
}

/// Our rate over ndarray's, across the random cases.
#[derive(Deserialize, Serialize)]
pub struct Spread {
    /// In ascending order.
    pub ratios: Vec<f64>,
    pub worst_case: String,
}

/// One row's work at a size past the caches, and at ten times that.
#[derive(Deserialize, Serialize)]
pub struct Scaling {
    pub name: String,
    pub bytes: [usize; 2],
    pub ours: [f64; 2],
    pub memcpy: [f64; 2],
}
