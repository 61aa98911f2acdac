"""Loads the benchmark, and lends it OpenCV, whose wheel has no interface but Python's."""

import ctypes
import sys
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

ELEMENTS = {1: "uint8", 4: "float32"}
MAX_CHANNELS = 4


class OpenCv:
    """One prepared call, so that only the call is timed."""

    call: Callable[[], object]

    def prepare(self, dst: int, src: int, rows: int, columns: int, size: int) -> None:
        """Sets up the transpose of a dense matrix, as `split` or `merge` where one applies."""
        memory = ctypes.c_char * (rows * columns * size)
        source, result = (
            np.frombuffer(memoryview(memory.from_address(address)), ELEMENTS[size])
            for address in (src, dst)
        )
        source, result = source.reshape(rows, columns), result.reshape(columns, rows)
        if columns <= MAX_CHANNELS:
            self.call = partial(cv2.split, source[None], list(result[:, None]))
        elif rows <= MAX_CHANNELS:
            self.call = partial(cv2.merge, list(source[:, None]), result[None])
        else:
            self.call = partial(cv2.transpose, source, result)

    def run(self) -> None:
        """Makes the prepared call."""
        self.call()


def main() -> None:
    """Runs the library named by the first argument; `--brief` only checks values."""
    cv2.setNumThreads(1)
    opencv = OpenCv()
    ctypes.CDLL(sys.argv[1]).run(
        ctypes.CFUNCTYPE(None, *[ctypes.c_size_t] * 5)(opencv.prepare),
        ctypes.CFUNCTYPE(None)(opencv.run),
        ctypes.c_bool("--brief" in sys.argv),
    )


if __name__ == "__main__":
    main()
