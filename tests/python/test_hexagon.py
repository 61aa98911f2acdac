"""NumPy fills a shared region, Hexagon under QEMU convolves it, and PyTorch reads the result."""

import os

import dlport_check as rust
import numpy as np
import pytest
import torch
from conftest import mappings_of

pytestmark = pytest.mark.prepared

OUTPUT, SCALE = (22, 18, 4), 512


@pytest.fixture(scope="module")
def dsp():
    return rust.Hexagon(os.environ["DLPORT_FIRMWARE"])


def filled_inputs(dsp):
    random = np.random.default_rng(6)
    arrays = []
    for dtype, shape in [
        ("int8", (24, 20, 3)),
        ("int8", (4, 3, 3, 3)),
        ("int32", (4,)),
    ]:
        arrays.append(np.from_dlpack(dsp.zeros(dtype, shape), copy=False))
        arrays[-1][...] = random.integers(-128, 128, shape)
    return arrays


def reference(image, kernels, bias):
    image, kernels, bias = (
        torch.tensor(a, dtype=torch.float64) for a in (image, kernels, bias)
    )
    sums = (
        torch.conv2d(image.permute(2, 0, 1), kernels.permute(0, 3, 1, 2), bias) / SCALE
    )
    rounded = sums.sign() * (sums.abs() + 0.5).floor()
    return rounded.clamp(-128, 127).to(torch.int8).permute(1, 2, 0)


def test_the_whole_path_has_no_copy(dsp):
    inputs = filled_inputs(dsp)
    result = torch.from_dlpack(dsp.convolve(inputs, OUTPUT, SCALE), copy=False)
    assert torch.equal(result, reference(*inputs))
    assert len(result.unique()) > 100
    (region,) = mappings_of("/memory")
    assert result.data_ptr() in region
    assert all(array.ctypes.data in region for array in inputs)


def test_an_array_outside_the_region_is_refused_and_not_copied(dsp):
    image, kernels, bias = filled_inputs(dsp)
    with pytest.raises(ValueError, match="region"):
        dsp.convolve([image.copy(), kernels, bias], OUTPUT, SCALE)
