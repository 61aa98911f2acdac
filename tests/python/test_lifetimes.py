"""Deleters: once each, on any thread, with an exception pending, and at exit."""

import ctypes as c
import gc
import sys
import threading

import dlport_check as rust
import jax.numpy as jnp
import numpy as np
import pyarrow as pa
import pytest
import torch
import tvm_ffi
from conftest import floats, peek, rename_capsule, run_python

CONSUMERS = {
    "numpy": np.from_dlpack,
    "torch": torch.from_dlpack,
    "jax": jnp.from_dlpack,
    "pyarrow": pa.Tensor.from_dlpack,
    "tvm_ffi": tvm_ffi.from_dlpack,
}


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_an_unconsumed_capsule_deletes_its_tensor(version):
    before = rust.live_owners()
    capsule = floats().give().__dlpack__(max_version=version)
    assert rust.live_owners() == before + 1
    del capsule
    assert rust.live_owners() == before


@pytest.mark.parametrize("name", CONSUMERS)
def test_a_consumed_capsule_leaves_the_tensor_to_its_consumer(name):
    before = rust.live_owners()
    array = CONSUMERS[name](floats().give())
    assert rust.live_owners() == before + 1
    del array
    gc.collect()
    assert rust.live_owners() == before


def test_an_exception_survives_the_deleters_that_it_unwinds():
    calls = []

    def careless():
        return rust.forward(rust.careless_capsule(lambda: calls.append(len(calls))))

    with pytest.raises(ZeroDivisionError):
        _ = [careless(), careless().__dlpack__(), 1 / 0]
    assert calls == [0, 1]


def test_an_import_is_deleted_with_the_gil_on_a_thread_that_python_never_saw():
    threads = []
    rust.drop_on_a_thread(
        rust.careless_capsule(lambda: threads.append(threading.get_ident()))
    )
    assert len(threads) == 1 and threads != [threading.get_ident()]


@pytest.mark.parametrize("name", CONSUMERS)
def test_a_frameworks_array_is_dropped_on_another_thread(name):
    before = rust.live_owners()
    rust.drop_on_a_thread(CONSUMERS[name](floats().give()))
    gc.collect()
    assert rust.live_owners() == before


def test_our_deleter_runs_without_the_gil():
    calls = []
    producer = rust.forward(rust.careless_capsule(lambda: calls.append("deleted")))
    managed = peek(producer.__dlpack__())
    del producer
    rename_capsule(managed.capsule, b"used_dltensor")
    # ctypes releases the GIL around the call.
    managed.deleter(c.addressof(managed))
    assert calls == ["deleted"]


def test_torch_releases_the_gil_and_deletes_ours_beneath_a_call_to_rust():
    calls = []
    producer = rust.forward(rust.careless_capsule(lambda: calls.append("deleted")))
    capsule = torch.from_dlpack(producer).__dlpack__()
    del producer
    rust.describe(capsule)
    assert calls == ["deleted"]


def test_an_owner_from_rust_may_use_pyo3_when_torch_has_released_the_gil():
    finished = run_python("""
        import dlport_check as rust, torch
        capsule = torch.from_dlpack(rust.tensor_calling(lambda: print([1]))).__dlpack__()
        print("exported")
        rust.describe(capsule)
    """)
    assert (finished.returncode, finished.stdout) == (0, "exported\n[1]\n")


@pytest.mark.parametrize("writable", [True, False])
def test_an_array_that_is_returned_again_and_again_builds_no_chain(writable):
    """Dropping a long chain of owners would overflow the stack."""
    array = np.ones(2, "f4")
    array.flags.writeable = writable
    array = rust.forward(array)
    before = allocated()
    for _ in range(5_000):
        array = rust.forward(array)
    assert allocated() - before < 100_000
    assert rust.describe(array).writable == writable


def test_deleters_after_the_interpreter_has_gone():
    finished = run_python("""
        import dlport_check as rust, numpy as np, torch
        rust.drop_at_exit(rust.careless_capsule(print))
        rust.drop_at_exit(np.ones(3))
        rust.drop_at_exit(torch.ones(3))
        rust.drop_at_exit(torch.from_dlpack(rust.forward(np.ones(3))))
        left = [rust.forward(np.ones(3)).__dlpack__(), rust.Held(torch.ones(3))]
    """)
    assert (finished.returncode, finished.stdout) == (0, "dropped\n" * 4), (
        finished.stderr
    )


LEFT_AT_EXIT = {
    "in_numpy": "np.from_dlpack(ours)",
    "in_a_capsule": "ours.__dlpack__()",
    # PyTorch releases the GIL to delete it, beneath pyo3's drop of the outer tensor.
    "beneath_rust": "rust.tensor_calling(partial(id, torch.from_dlpack(ours)))",
}


@pytest.mark.parametrize("where", LEFT_AT_EXIT)
def test_an_owner_that_uses_python_may_be_left_for_the_interpreters_exit(where):
    finished = run_python(f"""
        import dlport_check as rust, numpy as np
        from functools import partial
        {"import torch" * ("torch" in LEFT_AT_EXIT[where])}
        ours = rust.tensor_calling(list)
        left = {LEFT_AT_EXIT[where]}
        del ours
    """)
    assert (finished.returncode, finished.stderr) == (0, "")


@pytest.mark.parametrize("owner", ["tensor_calling", "hooks_calling"])
@pytest.mark.parametrize("failing", ["len(make())", "[make(), 1 / 0]"])
def test_an_owner_may_use_python_while_an_exception_is_pending(failing, owner):
    finished = run_python(f"""
        import dlport_check as rust
        make = lambda: rust.{owner}(lambda: print("dropped"))
        try:
            {failing}
        except (TypeError, ZeroDivisionError):
            print("caught")
    """)
    assert (finished.returncode, finished.stdout) == (0, "dropped\ncaught\n")


@pytest.mark.parametrize(
    "failing",
    ["[rust.hooks_calling(fail), 1 / 0]", "rust.drop_hooks_detached(fail) or 1 / 0"],
)
def test_hooks_that_panic_when_dropped_leave_the_interpreter_as_it_was(failing):
    finished = run_python(f"""
        import dlport_check as rust
        fail = lambda: int("no number")
        try:
            {failing}
        except ZeroDivisionError:
            print("caught")
    """)
    assert (finished.returncode, finished.stdout) == (0, "caught\n"), finished.stderr
    assert "panicked" in finished.stderr


@pytest.mark.parametrize(
    "dropping",
    ["rust.drop_at_exit(ours)", "gc.get_referents(rust.DropsWhenTraversed(ours))"],
)
def test_a_tensor_that_came_back_to_rust_leaks_where_python_cannot_run(dropping):
    finished = run_python(f"""
        import dlport_check as rust, gc
        {dropping.replace("ours", "rust.tensor_calling(lambda: print('ran'))")}
    """)
    assert finished.returncode == 0 and "ran" not in finished.stdout, finished.stderr


def test_no_deleter_runs_while_the_cycle_collector_traverses():
    calls = []
    holder = rust.DropsWhenTraversed(rust.careless_capsule(lambda: calls.append(1)))
    gc.get_referents(holder)
    assert holder.has_dropped() and calls == []


class MallInfo(c.Structure):
    _fields_ = [
        (name, c.c_size_t)
        for name in (
            "arena",
            "_1",
            "_2",
            "_3",
            "mapped",
            "_5",
            "_6",
            "in_use",
            "_8",
            "_9",
        )
    ]


def allocated():
    """Bytes from `malloc`, and Python's own blocks. Resident size would hide a small leak."""
    mallinfo = c.CFUNCTYPE(MallInfo)(("mallinfo2", c.CDLL(None)))()
    return mallinfo.in_use + mallinfo.mapped + sys.getallocatedblocks()


@pytest.mark.slow
@pytest.mark.parametrize("name", CONSUMERS)
def test_round_trips_leave_counts_and_memory_flat(name):
    consume, trips = CONSUMERS[name], 1_000_000
    array = consume(floats().give())

    def after(count):
        for _ in range(count):
            consume(rust.forward(array))
        gc.collect()
        watched = (array, type(array), rust.Image.__base__)
        return [sys.getrefcount(item) for item in watched], allocated()

    counts, memory = after(5_000)
    counts_after, memory_after = after(trips)
    assert counts_after == counts
    assert memory_after - memory < trips // 2
