"""The back end at the papers' size and at ten times that, on generated vectors."""

import sys
import time
import tracemalloc
from collections.abc import Iterator

import numpy as np

from benchmarks.svms import generated_vectors
from benchmarks.timing import Bench
from spoken_lid.ensemble.dar import rank_partitions
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.ensemble.svm import solve_hinge


def run(bench: Bench) -> Iterator[dict]:
    """On every core, in wall time. The memory leaves out the mapped file, which can be paged."""
    path = bench.folder / "vectors.npy"
    path.parent.mkdir(parents=True, exist_ok=True)
    for sessions in (18_000, 180_000):
        vectors = np.lib.format.open_memmap(path, "w+", np.float32, (sessions, 13_314))
        labels, space = generated_vectors(vectors), VectorSpace(np.asarray(vectors))
        tracemalloc.start()
        start = time.perf_counter()
        partitions = rank_partitions(space, labels, size=105, c=1.0).partitions
        yield _row(f"DAR, {sessions:,} × 13,314", start)
        start = time.perf_counter()
        space.weights(solve_hinge(space, partitions.T[labels], c=1.0))
        yield _row(f"Its 105 SVMs, {sessions:,} × 13,314", start)
        tracemalloc.stop()
        path.unlink()


def _row(work: str, start: float) -> dict:
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.reset_peak()
    print(f"{work}: {seconds:.0f} s", file=sys.stderr)
    return {"work": work, "ours_seconds": seconds, "peak_mb": peak / 1e6}
