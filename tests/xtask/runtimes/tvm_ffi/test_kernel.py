"""Calls the no_std kernel from Python, on NumPy and PyTorch tensors."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import tvm_ffi

KERNEL = Path(os.environ["DLPORT_TVM_MODULES"]) / "libtvm_kernel.so"
axpy = tvm_ffi.load_module(str(KERNEL)).axpy

# Each shares the array's memory, so results can be read through NumPy.
FRAMEWORKS = {
    "numpy": lambda array: array,
    "torch": torch.from_numpy,
    "tvm_ffi": tvm_ffi.from_dlpack,
}
LAYOUTS = {
    "dense": lambda array: array,
    "transposed": lambda array: array.T,
    "gaps": lambda array: array[1:, ::2],
    "scalar": lambda array: array[1, 2, ...],
    "empty": lambda array: array[:0],
}


@pytest.fixture(params=FRAMEWORKS)
def wrap(request):
    return FRAMEWORKS[request.param]


def ramp(*shape, dtype=np.float32):
    return np.arange(1, np.prod(shape) + 1, dtype=dtype).reshape(shape)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_writes_the_addressed_elements_in_place(wrap, layout):
    part = LAYOUTS[layout]
    x, y, expected = part(ramp(3, 4)).copy(), 10 * ramp(3, 4), 10 * ramp(3, 4)
    part(expected)[...] += 2.5 * x
    assert axpy(2.5, wrap(x), wrap(part(y))) == x.size
    np.testing.assert_array_equal(y, expected)


def test_mixes_frameworks_with_reversed_and_broadcast_input():
    y = torch.zeros(2, 3)
    axpy(1, ramp(2, 3)[:, ::-1], y)
    axpy(10, torch.tensor([[1.0], [2.0]]).expand(2, 3), y)
    assert y.tolist() == [[13, 12, 11], [26, 25, 24]]


def test_takes_neighbouring_halves_of_one_array(wrap):
    both = ramp(4)
    axpy(1, wrap(both[:2]), wrap(both[2:]))
    assert both.tolist() == [1, 2, 4, 6]


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (ramp(2, dtype=np.float64), ramp(2), "x: expected float32, found float64"),
        (ramp(2), ramp(2, dtype=np.int32), "y: expected float32, found int32"),
        (ramp(2), ramp(3), "y: expected extent 2 on axis 0, found 3"),
        (ramp(2), ramp(2, 1), "y: .*rank"),
        (ramp(*[1] * 9), ramp(1), "x: .*9"),
        (ramp(2), np.lib.stride_tricks.as_strided(ramp(1), [2], [0]), "y: .*overlap"),
        (np.zeros(9, np.uint8)[1:].view(np.float32), ramp(2), "x: .*align"),
    ],
)
def test_refuses_a_wrong_tensor_before_writing(wrap, x, y, message):
    before = y.copy()
    with pytest.raises(ValueError, match=message):
        axpy(1.0, wrap(x), wrap(y))
    np.testing.assert_array_equal(y, before)


def test_refuses_input_that_overlaps_the_output(wrap):
    both = ramp(3)
    with pytest.raises(ValueError, match="x and y overlap"):
        axpy(1.0, wrap(both[:2]), wrap(both[1:]))
    assert both.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "expected 3 arguments, found 0"),
        ((1, ramp(1), ramp(1), 1), "expected 3 arguments, found 4"),
        ((None, ramp(1), ramp(1)), "alpha: expected a number, found type index 0"),
        ((1, 2, ramp(1)), "x: expected a tensor, found type index 1"),
        ((1, ramp(1), [1.0]), "y: expected a tensor, found type index 71"),
    ],
)
def test_refuses_wrong_arguments(arguments, message):
    with pytest.raises(TypeError, match=message):
        axpy(*arguments)


def test_keeps_no_reference():
    x, y = ramp(2), ramp(2)
    before = sys.getrefcount(x), sys.getrefcount(y)
    axpy(1, x, y)
    with pytest.raises(TypeError):
        axpy(None, x, y)
    assert (sys.getrefcount(x), sys.getrefcount(y)) == before
