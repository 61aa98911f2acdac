"""PyArrow's arrays and tensors."""

import dlport_check as rust
import numpy as np
import pyarrow as pa
import pytest
from conftest import LAYOUTS, owned, sample

DTYPES = [
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64"),
]


@pytest.mark.parametrize(("start", "stop"), [(0, 24), (5, 9), (3, 3)])
@pytest.mark.parametrize("dtype", DTYPES)
def test_from_an_array(dtype, start, stop):
    whole = sample(dtype).ravel()
    array, expected = pa.array(whole)[start:stop], whole[start:stop]
    seen = rust.describe(array)
    assert (seen.dtype, seen.shape, seen.writable) == (dtype, [stop - start], False)
    assert seen.address == (expected.ctypes.data if expected.size else 0)
    assert rust.viewed_bytes(array) == expected.tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
def test_to_an_array(dtype):
    expected = sample(dtype).ravel()
    ours, _ = owned(expected)
    address = ours.address
    array = pa.Array.from_dlpack(ours.give())
    np.testing.assert_array_equal(array.to_numpy(), expected, strict=True)
    assert array.buffers()[1].address == address


# PyArrow has no negative strides.
@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "reversed"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_from_a_tensor(dtype, layout):
    expected = LAYOUTS[layout](sample(dtype))
    tensor = pa.Tensor.from_numpy(expected)
    seen = rust.describe(tensor)
    assert (seen.dtype, tuple(seen.shape)) == (dtype, expected.shape)
    assert seen.address == (expected.ctypes.data if expected.size else 0)
    assert rust.viewed_bytes(tensor) == expected.tobytes()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_to_a_tensor(dtype, layout):
    ours, expected = owned(sample(dtype), layout)
    address = ours.address
    array = pa.Tensor.from_dlpack(ours.give()).to_numpy()
    np.testing.assert_array_equal(array, expected, strict=True)
    assert (array.ctypes.data == address) == (layout not in ("reversed", "empty"))


def test_pyarrows_own_refusal_reaches_the_caller():
    with pytest.raises(pa.ArrowTypeError, match="nulls"):
        rust.describe(pa.array([1.0, None]))
