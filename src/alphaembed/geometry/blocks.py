"""The rows of an n² job, cut into blocks and given to threads, a GPU or a cluster."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from ..cluster import current_cluster
from ..devices import accelerator
from ..parallel import parallel_map, spans
from ..progress import stage
from . import attention, ranking
from .tiles import block_rows

Result = TypeVar("Result")

_GPU_ROWS = 32_768  # enough to fill every multiprocessor
_JOBS_A_SLOT = 32  # so that a cluster's workers finish together
_FEW_ROWS = 4096  # for which sending all the contexts would take longer than the work


class Kernels(Protocol):
    """The functions of `attention` and `ranking`, on some processor."""

    gentle_exponent: float  # rows whose exponents stay below it use `attend_gently`

    def log_mass(self, queries: np.ndarray, keys: np.ndarray, bias: np.ndarray) -> np.ndarray: ...

    def attend(
        self, queries: np.ndarray, keys: np.ndarray, values: np.ndarray, scale: float, bias: np.ndarray
    ) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
        """The means, and a function for the logarithms of their masses, which may cost another pass."""

    @property
    def attend_gently(self) -> Callable[..., np.ndarray]: ...

    def top_keys(self, queries: np.ndarray, keys: np.ndarray, count: int, bias: np.ndarray) -> np.ndarray: ...


class Compiled:
    gentle_exponent = 40.0

    def log_mass(self, queries: np.ndarray, keys: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return attention.attend(queries, keys, None, 1.0, bias)[1]

    def attend(
        self, queries: np.ndarray, keys: np.ndarray, values: np.ndarray, scale: float, bias: np.ndarray
    ) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
        mean, log_mass = attention.attend(queries, keys, values, scale, bias)
        return mean, lambda: log_mass

    attend_gently = staticmethod(attention.attend_gently)

    def top_keys(self, queries: np.ndarray, keys: np.ndarray, count: int, bias: np.ndarray) -> np.ndarray:
        return ranking.top_keys(queries, keys, count, bias)[0]


def operations(rows: int, keys: np.ndarray) -> float:
    """Of attention for so many rows."""
    return 4.0 * rows * keys.size


def over_blocks(
    label: str,
    work: Callable[[Kernels, slice], Result],
    store: Callable[[slice, Result], None],
    count: int,
    keys: np.ndarray,
    compiled_rows: int | None = None,
) -> None:
    """`store(block, work(kernels, block))` for blocks that cover `count` rows, each of which meets `keys`.

    `work` may run on another machine. With `compiled_rows`, it runs on CPUs, in blocks of that size.
    """
    rows = compiled_rows or block_rows(count)
    size = None if compiled_rows else operations(count, keys)
    cluster = current_cluster()
    with stage(label, count) as advance:

        def keep(block: slice, result: Result) -> None:
            store(block, result)
            advance(block.stop - block.start)

        if cluster is None or count < min(_FEW_ROWS, len(keys)):
            _run_span(work, rows, size, keep, slice(0, count))
            return
        jobs = spans(count, rows * max(count // (rows * _JOBS_A_SLOT * cluster.slots), 1))
        for _, results in cluster.map(label, partial(_results_of_span, work, rows, size), jobs):
            for block, result in results:
                keep(block, result)


def _run_span(work: Callable, rows: int, size: float | None, keep: Callable, span: slice) -> None:
    kernels: Kernels = Compiled()
    if size is not None and (device := accelerator(size)):
        from .torch_kernels import TorchKernels

        kernels, rows = TorchKernels(device), _GPU_ROWS
    blocks = [slice(start, min(start + rows, span.stop)) for start in range(span.start, span.stop, rows)]
    parallel_map(lambda block: keep(block, work(kernels, block)), blocks)


def _results_of_span(work: Callable, rows: int, size: float | None, span: slice) -> list[tuple[slice, Any]]:
    results: list[tuple[slice, Any]] = []
    _run_span(work, rows, size, lambda *result: results.append(result), span)
    return results
