"""Times the two functions in turns, and prints one JSON line a framework."""

import json
import sys
import timeit
from importlib import import_module

CALLS = 2_000


def nanoseconds(function: object, array: object) -> float:
    """The mean time of a call, over one short run."""
    names = {"function": function, "array": array}
    return timeit.timeit("function(array)", globals=names, number=CALLS) / CALLS * 1e9


def main(rounds: int) -> None:
    """Reports each side's best round, which is the one that the machine disturbed least."""
    module = import_module("dlport_bench")
    for name in ("numpy", "torch"):
        framework = import_module(name)
        array = framework.arange(7, 127, dtype=framework.float32).reshape(2, 3, 4, 5)
        if (module.ours(array), module.peer(array)) != (7, 7):
            sys.exit(f"{name}: the first element is not 7")
        times = [
            (nanoseconds(module.ours, array), nanoseconds(module.peer, array))
            for _ in range(rounds)
        ]
        ours, peer = map(min, zip(*times, strict=True))
        row = {"name": f"python_{name}", "ours": ours, "peer": peer}
        print(json.dumps(row | {"peer_name": "dlpark 0.10.0", "unit": "ns"}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
