//! A model's file, handed to Python.

use std::path::PathBuf;

use dlport_std::{Error, python::Producer, safetensors_0_8::MappedFile};
use pyo3::prelude::*;

/// Each tensor of a `safetensors` file, by name, still in the mapping.
#[pyfunction]
pub fn weights(path: PathBuf) -> Result<Vec<(String, Producer)>, Error> {
    // SAFETY: nothing changes the file.
    let file = unsafe { MappedFile::open(path) }?;
    let shared = |name: &str| {
        // SAFETY: the test gives it only to NumPy, which honours the read-only flag.
        let producer = unsafe { Producer::shared(file.tensor(name)?) };
        Ok((name.to_owned(), producer))
    };
    file.names().map(shared).collect()
}
