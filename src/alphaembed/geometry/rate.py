"""How quickly this machine multiplies, for estimates of time."""

import time

import numpy as np

from ..parallel import parallel_map, thread_count


def flops_per_second() -> float:
    """Of products like those of a tile, on all threads."""
    left, right = np.ones((512, 300), np.float32), np.ones((300, 1024), np.float32)
    repeats, quickest = 4 * thread_count(), np.inf
    for _ in range(5):
        started = time.perf_counter()
        parallel_map(lambda _: (left @ right).shape, range(repeats))
        quickest = min(quickest, time.perf_counter() - started)
    return repeats * 2 * left.size * right.shape[1] / quickest
