"""NumPy, in both directions."""

import dlport_check as rust
import numpy as np
import pytest
from conftest import LAYOUTS, owned, sample

DTYPES = [
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64", "complex64", "complex128"),
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_from_numpy(dtype, layout):
    array = LAYOUTS[layout](sample(dtype))
    seen = rust.describe(array)
    assert (seen.dtype, tuple(seen.shape), seen.device) == (dtype, array.shape, "cpu:0")
    assert seen.address == array.ctypes.data
    assert seen.writable == array.flags.writeable
    assert rust.viewed_bytes(array) == array.tobytes()
    copy = np.from_dlpack(rust.copied(array), copy=False)
    np.testing.assert_array_equal(copy, array, strict=True)
    assert copy.flags.c_contiguous and not np.shares_memory(copy, array)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_to_numpy(dtype, layout):
    tensor, expected = owned(sample(dtype), layout)
    address = tensor.address
    array = np.from_dlpack(tensor.give_as_it_is())
    np.testing.assert_array_equal(array, expected, strict=True)
    assert array.flags.writeable == (layout != "broadcast")
    if array.size:
        assert (array.ctypes.data, array.strides) == (address, expected.strides)


@pytest.mark.parametrize("rank", [8, 9, 64])
def test_every_rank_that_numpy_has(rank):
    array = np.arange(4, dtype="f4").reshape((2, *[1] * (rank - 2), 2)).T
    back = np.from_dlpack(rust.forward(array))
    assert (back.shape, back.ctypes.data) == (array.shape, array.ctypes.data)
    assert rust.floats(array) == [0, 2, 1, 3]


def test_column_major_is_not_taken_for_row_major():
    array = np.asfortranarray(np.arange(6, dtype="f4").reshape(2, 3))
    assert rust.floats(array) == [0, 1, 2, 3, 4, 5]
    with pytest.raises(BufferError, match="not contiguous: axis 1 has stride 2"):
        rust.sum_both(array, array)


def test_misaligned_floats_are_copied_but_not_viewed():
    array = np.zeros(13, "u1")[1:].view("f4")
    array[:] = [1, 2, 3]
    assert rust.floats(array) == [1, 2, 3]
    with pytest.raises(BufferError, match="not aligned to 4 bytes"):
        rust.sum_both(array, array)


@pytest.mark.parametrize("byte", [2, 255])
def test_a_byte_above_one_never_becomes_a_bool(byte):
    assert rust.bools(np.array([0, 1], "u1").view(bool)) == [False, True]
    with pytest.raises(ValueError, match=f"byte offset 1 holds {byte}"):
        rust.bools(np.array([0, byte], "u1").view(bool))


def test_a_copy_too_large_to_allocate_is_a_memory_error():
    with pytest.raises(MemoryError, match="cannot allocate"):
        rust.copied(np.broadcast_to(np.float32(0), (1 << 29, 1 << 29)))


def test_errors_name_the_array_and_the_cause():
    assert rust.image_height(np.zeros((5, 2, 3), "u1")) == 5
    with pytest.raises(TypeError, match=r"float64\[2\] on cpu:0: expected float32"):
        rust.floats(np.zeros(2))
    with pytest.raises(ValueError, match="expected extent 3 on axis 2, found 4"):
        rust.image_height(np.zeros((5, 2, 4), "u1"))
    with pytest.raises(
        TypeError, match="expected an array with __dlpack__, found list"
    ):
        rust.floats([1.0])
    with pytest.raises(BufferError, match="native byte order"):
        rust.floats(np.zeros(2, ">f4"))


def test_numpys_functions_take_a_result_for_the_array_that_it_is():
    expected = sample("float32")
    result = rust.forward(expected)
    assert (result.shape, result.dtype) == ((2, 3, 4), "float32")
    assert np.sum(result) == expected.sum()
    for copy in (None, False, True):
        array = np.asarray(result, copy=copy)
        np.testing.assert_array_equal(array, expected, strict=True)
        assert np.shares_memory(array, expected) == (not copy)
    assert result.__array__("f8").dtype == "f8"
    with pytest.raises(ValueError, match="copy"):
        result.__array__("f8", copy=False)


def test_asarray_cannot_write_what_rust_still_reads():
    ours, expected = owned(sample("float32"))
    np.asarray(ours.share()).fill(0)
    assert ours.bytes() == expected.tobytes()
    with pytest.raises(BufferError, match="Rust still reads it"):
        np.asarray(ours.share(), copy=False)
