"""Shared by the tests: the C structs, views of capsules, and tensors made in Rust."""

import ctypes as c
import gc
import subprocess
import sys
import textwrap
from pathlib import Path

import dlport_check as rust
import numpy as np
import pytest

READ_ONLY, IS_COPIED, PADDED = 1, 2, 4
DELETER = c.CFUNCTYPE(None, c.c_void_p)

# Each takes an array of shape (2, 3, 4).
LAYOUTS = {
    "dense": lambda a: a,
    "transposed": lambda a: a.swapaxes(0, 2),
    "sliced": lambda a: a[1:, ::2, 1:3],
    "reversed": lambda a: a[::-1, :, ::-2],
    "broadcast": lambda a: np.broadcast_to(a[:1, :, :1], (5, 3, 2)),
    "empty": lambda a: a[:, :0],
    "rank0": lambda a: a[1, 2, 3, ...],
}


class DLTensor(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    ]


class Legacy(c.Structure):
    _fields_ = [("tensor", DLTensor), ("context", c.c_void_p), ("deleter", DELETER)]


class Versioned(c.Structure):
    _fields_ = [
        ("major", c.c_uint32),
        ("minor", c.c_uint32),
        ("context", c.c_void_p),
        ("deleter", DELETER),
        ("flags", c.c_uint64),
        ("tensor", DLTensor),
    ]


def python_api(name, result, *arguments):
    return c.PYFUNCTYPE(result, *arguments)((name, c.pythonapi))


capsule_name = python_api("PyCapsule_GetName", c.c_char_p, c.py_object)
capsule_pointer = python_api(
    "PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p
)
new_capsule = python_api(
    "PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p
)
rename_capsule = python_api("PyCapsule_SetName", c.c_int, c.py_object, c.c_char_p)


def peek(capsule):
    """The struct in a fresh capsule, which it keeps alive."""
    name = capsule_name(capsule)
    struct = {b"dltensor": Legacy, b"dltensor_versioned": Versioned}[name]
    managed = struct.from_address(capsule_pointer(capsule, name))
    managed.capsule = capsule
    return managed


def int64s(*values):
    return (c.c_int64 * len(values))(*values)


class Handmade:
    """Six floats in a struct that a test may spoil, with a count of its deleter's calls."""

    def __init__(self, major=1, flags=0, **fields):
        self.deleted = 0
        self.values = np.arange(6, dtype=np.float32)
        self.fields = {
            "data": self.values.ctypes.data,
            "device_type": 1,
            "ndim": 2,
            "code": 2,
            "bits": 32,
            "lanes": 1,
            "shape": int64s(2, 3),
        } | fields
        self.deleter = DELETER(self.delete)
        tensor = DLTensor(**self.fields)
        self.managed = Versioned(major, 0, None, self.deleter, flags, tensor)

    def delete(self, _):
        self.deleted += 1

    def capsule(self):
        return new_capsule(c.addressof(self.managed), b"dltensor_versioned", None)


def sample(dtype):
    """Distinct values, none of them NaN, in shape (2, 3, 4)."""
    values = np.arange(1, 25).reshape(2, 3, 4)
    if np.dtype(dtype).kind == "b":
        return values % 3 == 0
    if np.dtype(dtype).kind == "c":
        return (values - 2j * values).astype(dtype)
    return values.astype(dtype)


def owned(base, layout="dense", dtype=None, **options):
    """A Rust tensor over a copy of `base`, and the NumPy view that it should equal."""
    view = LAYOUTS[layout](base)
    strides = [stride // view.itemsize for stride in view.strides]
    offset = view.ctypes.data - base.ctypes.data
    name = dtype or base.dtype.name
    return rust.Owned(
        base.tobytes(), name, view.shape, strides, offset, **options
    ), view


def floats(layout="dense", **options):
    return owned(sample("float32"), layout, **options)[0]


def mappings_of(path):
    """The addresses at which this process has mapped the files whose paths end so."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    spans = [line.split()[0].split("-") for line in lines if line.endswith(str(path))]
    return [range(int(start, 16), int(end, 16)) for start, end in spans]


def run_python(source):
    """For what may take the process down."""
    command = [sys.executable, "-X", "dev", "-c", textwrap.dedent(source)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=300, check=False
    )


@pytest.fixture(autouse=True)
def every_owner_is_dropped_once():
    before = rust.live_owners()
    yield
    if rust.live_owners() != before:
        gc.collect()
    assert rust.live_owners() == before
