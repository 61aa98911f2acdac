"""What an argument accepts: capsules, old producers and malformed descriptions."""

import dlport_check as rust
import numpy as np
import pytest
from conftest import DELETER, Handmade, capsule_name, int64s, new_capsule

VALUES = np.arange(3, dtype="f4")


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_a_bare_capsule_is_taken_once(version):
    capsule = VALUES.__dlpack__(max_version=version)
    name = capsule_name(capsule)
    assert rust.floats(capsule) == [0, 1, 2]
    assert capsule_name(capsule) == b"used_" + name
    with pytest.raises(ValueError, match="already been consumed"):
        rust.floats(capsule)


def test_another_kind_of_capsule_is_left_alone():
    capsule = new_capsule(8, b"arrow_array", None)
    with pytest.raises(TypeError, match="expected a DLPack capsule.*arrow_array"):
        rust.floats(capsule)
    assert capsule_name(capsule) == b"arrow_array"


def test_older_producers_are_asked_again_with_fewer_keywords():
    class StreamOnly:
        def __dlpack__(self, stream=None):
            return VALUES.__dlpack__()

    class NoKeywords:
        def __dlpack__(self):
            return VALUES.__dlpack__()

    assert rust.floats(StreamOnly()) == rust.floats(NoKeywords()) == [0, 1, 2]


def test_a_refusal_is_not_retried():
    calls = []

    class Refuses:
        def __dlpack__(self, **keywords):
            calls.append(keywords)
            raise BufferError("not today")

    with pytest.raises(BufferError, match="not today"):
        rust.floats(Refuses())
    assert calls == [{"stream": None, "max_version": (1, 4)}]


def test_a_producer_that_returns_no_capsule():
    class Wrong:
        def __dlpack__(self, **_):
            return self

    with pytest.raises(TypeError, match="expected a DLPack capsule"):
        rust.floats(Wrong())


def test_strides_and_the_offset_are_followed():
    made = Handmade(shape=int64s(2, 2), strides=int64s(-3, 1), byte_offset=16)
    assert rust.floats(made.capsule()) == [4, 5, 1, 2]
    assert made.deleted == 1


def test_null_strides_and_a_null_deleter_are_accepted():
    made = Handmade()
    made.managed.deleter = DELETER()
    assert rust.floats(made.capsule()) == [0, 1, 2, 3, 4, 5]


MALFORMED = {
    "version 2.0 is not 1.x": {"major": 2},
    "unknown device type 99": {"device_type": 99},
    "unknown dtype code 200": {"code": 200},
    "rank -1 is negative": {"ndim": -1},
    "rank 65 is above the cap of 64": {"ndim": 65},
    "the shape is NULL": {"shape": None},
    "extent -2 on axis 0 is negative": {"shape": int64s(-2, 3)},
    "on axis 1 overflows": {"strides": int64s(1, 1 << 62)},
    "the data is NULL": {"data": None},
}


@pytest.mark.parametrize("reason", MALFORMED)
def test_a_malformed_tensor_is_refused_and_deleted_once(reason):
    made = Handmade(**MALFORMED[reason])
    capsule = made.capsule()
    with pytest.raises(BufferError, match=reason):
        rust.describe(capsule)
    assert (capsule_name(capsule), made.deleted) == (b"used_dltensor_versioned", 1)


def test_an_earlier_argument_is_deleted_when_a_later_one_is_refused():
    made = Handmade()
    with pytest.raises(TypeError):
        rust.sum_both(made.capsule(), None)
    assert made.deleted == 1
