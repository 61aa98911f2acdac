"""A real model's weights, from the mapped file to NumPy."""

import os
from pathlib import Path

import dlport_check as rust
import numpy as np
import pytest
from conftest import mappings_of
from safetensors.numpy import load_file

pytestmark = pytest.mark.prepared


def test_the_weights_equal_what_the_python_package_reads():
    path = Path(os.environ["DLPORT_WEIGHTS"]).resolve()
    ours = {name: np.from_dlpack(tensor) for name, tensor in rust.weights(path)}
    (mapping,) = mappings_of(path)
    expected = load_file(path)
    assert ours.keys() == expected.keys() and len(ours) == 122
    for name, theirs in expected.items():
        np.testing.assert_array_equal(ours[name], theirs, strict=True)
        assert ours[name].ctypes.data in mapping and not ours[name].flags.writeable
    ours.clear()
    assert mappings_of(path) == []


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(OSError, match="absent.safetensors"):
        rust.weights(tmp_path / "absent.safetensors")
