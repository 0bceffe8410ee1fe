"""The back end at the papers' size and at ten times that, on generated vectors.

On every core, in wall time. The memory leaves out the mapped file, which the system can page.
"""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.svms import generated_vectors
from benchmarks.timing import Bench, Timing
from spoken_lid.ensemble.dar import rank_partitions
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.ensemble.svm import fit_svms

DIMENSIONS = 13_314


def run(bench: Bench) -> Iterator[dict]:
    path = bench.cold_folder() / "vectors.npy"
    for sessions in (18_000, 180_000):
        vectors = np.lib.format.open_memmap(path, "w+", np.float32, (sessions, DIMENSIONS))
        labels = generated_vectors(vectors)
        vectors.flush()
        yield from _back_end(np.asarray(vectors), labels)
        path.unlink()


def _back_end(vectors: np.ndarray, labels: np.ndarray) -> Iterator[dict]:
    size = "{:,} × {:,}".format(*vectors.shape)
    ranked = _measured(lambda: rank_partitions(VectorSpace(vectors), labels, size=105, c=1.0))
    yield ranked.row(f"DAR 105, {size}")
    signs = ranked.result.partitions.T[labels]
    fitted = _measured(lambda: fit_svms(vectors, signs, c=1.0))
    svms = fitted.result
    margins = signs * (vectors @ svms.weights + svms.biases)
    squares = (svms.weights**2).sum(axis=0) + svms.biases**2
    primal = squares / 2 + np.maximum(0, 1 - margins).sum(axis=0, dtype=float)
    dual = np.abs(svms.duals).sum(axis=0, dtype=float) - squares / 2
    gap = ((primal - dual) / primal).max()
    yield fitted.row(f"Its 105 SVMs, {size}", check=f"within {gap:.2%} of the optimal objective")


def _measured(work: Callable[[], Any]) -> Timing:
    tracemalloc.start()
    start = time.perf_counter()
    result = work()
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Timing(seconds, result, peak / 1e6)
