"""The producer's protocol, with NumPy's array as the reference."""

import itertools

import dlport_check as rust
import numpy as np
import pytest
from conftest import IS_COPIED, PADDED, READ_ONLY, capsule_name, floats, peek, sample

VERSIONS = [None, (0, 8), (1, 0), (1, 4), (1, 99), (2, 0), (-1, 0), 1, [1, 0], (1,)]
DEVICES = [None, (1, 0), (1, 1), (2, 0), (99, 0), "cpu", (1,)]


def outcome(producer, address, **keywords):
    try:
        capsule = producer.__dlpack__(**keywords)
    except (BufferError, TypeError) as error:
        return type(error)
    managed = peek(capsule)
    tensor = managed.tensor
    return {
        "name": capsule_name(capsule),
        "major": getattr(managed, "major", None),
        "flags": getattr(managed, "flags", None),
        "same memory": tensor.data + tensor.byte_offset == address,
        "device": (tensor.device_type, tensor.device_id),
        "dtype": (tensor.code, tensor.bits, tensor.lanes),
        "shape": tensor.shape[: tensor.ndim],
        "has deleter": bool(managed.deleter),
    }


@pytest.mark.parametrize("copy", [None, False, True, np.True_])
@pytest.mark.parametrize("writable", [True, False])
def test_the_same_calls_have_the_same_outcome(writable, copy):
    array = sample("float32")
    array.flags.writeable = writable
    ours, address = rust.forward(array), array.ctypes.data
    assert ours.__dlpack_device__() == array.__dlpack_device__()
    pairs = [(version, None) for version in VERSIONS]
    pairs += itertools.product([None, (1, 0)], DEVICES)
    for version, device in pairs:
        keywords = {"max_version": version, "dl_device": device, "stream": None}
        expected = outcome(array, address, copy=copy, **keywords)
        if expected is BufferError and copy is None:
            # Where NumPy refuses read-only data to the legacy ABI, we take leave to copy.
            expected = outcome(array, address, copy=True, **keywords)
        assert outcome(ours, address, copy=copy, **keywords) == expected, keywords


def test_arguments_are_keywords_only():
    for producer in (np.ones(1), floats().give()):
        with pytest.raises(TypeError):
            producer.__dlpack__(None)
        with pytest.raises(TypeError):
            producer.__dlpack__(version=1)


@pytest.mark.parametrize("stream", [-1, 0, 1, 2, 4096])
def test_the_cpu_has_no_streams(stream):
    with pytest.raises(RuntimeError):
        np.ones(1).__dlpack__(stream=stream)
    with pytest.raises(ValueError, match=f"cpu:0 has no stream {stream}"):
        floats().give().__dlpack__(stream=stream)


@pytest.mark.parametrize(
    ("how", "layout", "copy", "flags"),
    [
        ("give", "dense", None, 0),
        ("give", "dense", True, IS_COPIED),
        ("give", "broadcast", False, READ_ONLY),
        ("give", "reversed", None, IS_COPIED),
        ("give_as_it_is", "reversed", False, 0),
        ("share", "dense", None, IS_COPIED),
        ("share_on_trust", "dense", False, READ_ONLY),
        ("share_on_trust", "dense", True, IS_COPIED),
    ],
)
def test_flags_tell_the_truth(how, layout, copy, flags):
    ours = floats(layout)
    address = ours.address
    managed = peek(getattr(ours, how)().__dlpack__(max_version=(1, 0), copy=copy))
    assert (managed.major, managed.minor, managed.flags) == (1, 4, flags)
    assert managed.tensor.byte_offset == 0
    if flags == IS_COPIED:
        assert managed.tensor.data != address and managed.tensor.data % 256 == 0
    else:
        assert managed.tensor.data == address


def test_consumers_of_one_producer_share_its_memory():
    producer = floats().give()
    first, second = np.from_dlpack(producer), np.from_dlpack(producer)
    del producer
    first[0, 0, 0] = 99
    assert second[0, 0, 0] == 99


def test_padded_data_needs_the_versioned_abi():
    producer = rust.Owned(bytes([1, 2]), "uint4", [2], [1], padded=True).give()
    assert peek(producer.__dlpack__(max_version=(1, 0))).flags == PADDED
    with pytest.raises(BufferError, match="needs the flags"):
        producer.__dlpack__()


def test_a_class_gets_the_protocol_by_extending_ours():
    image = rust.Image(2, 5)
    np.from_dlpack(image)[1, 4] = [1, 2, 3]
    assert (image.width, rust.image_height(image)) == (5, 2)
    assert rust.viewed_bytes(image) == bytes(27) + bytes([1, 2, 3])
    assert repr(image) == "<DLPack producer of uint8[2, 5, 3] on cpu:0>"
