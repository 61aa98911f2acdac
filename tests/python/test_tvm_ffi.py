"""TVM-FFI, which takes any dtype and layout, and uses a type's exchange table."""

import dlport_check as rust
import numpy as np
import pytest
import tvm_ffi
from conftest import LAYOUTS, floats, owned, sample

CARRIERS = {
    "bool": "bool",
    **{f"{k}{b}": f"{k}{b}" for k in ("int", "uint") for b in (8, 16, 32, 64)},
    **{f"float{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{
        f"float8_{k}": "u1"
        for k in ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e8m0fnu")
    },
    **{f"float8_{k}": "u1" for k in ("e4m3fnuz", "e5m2", "e5m2fnuz")},
    "bfloat16": "u2",
    "float4_e2m1fnx2": "u1",
    "int8x4": "u4",
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", CARRIERS)
def test_to_tvm_ffi_and_back(dtype, layout):
    ours, expected = owned(sample(CARRIERS[dtype]), layout, dtype)
    address = ours.address if expected.size else 0
    tensor = tvm_ffi.from_dlpack(ours.give_as_it_is())
    assert (str(tensor.dtype), tuple(tensor.shape)) == (dtype, expected.shape)
    seen = rust.describe(tensor)
    assert (seen.dtype, seen.address, tensor.data_ptr()) == (dtype, address, address)
    assert rust.viewed_bytes(tensor) == expected.tobytes()


def test_shared_data_is_copied_since_the_flag_would_be_dropped():
    ours = floats()
    assert tvm_ffi.from_dlpack(ours.share()).data_ptr() != ours.address


def test_a_function_takes_and_returns_ours_through_the_table():
    ours = floats()
    address, producer = ours.address, ours.give()
    back = tvm_ffi.get_global_func("testing.echo")(producer)
    assert type(back) is type(producer)
    assert np.from_dlpack(back).ctypes.data == address
    np.testing.assert_array_equal(np.from_dlpack(back), sample("float32"))
