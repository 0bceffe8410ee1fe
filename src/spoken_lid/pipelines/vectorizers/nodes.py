from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from spoken_lid.core.arrays import Array, Matrix, chunks
from spoken_lid.core.cache import Cache, Records
from spoken_lid.core.files import atomic_path
from spoken_lid.core.parallel import jobs_stay_on_this_machine, map_jobs
from spoken_lid.core.storage import fingerprint
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.stages import Vectorizer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.base import Recipe

_SESSIONS_AT_ONCE = 128


def train_vectorizer(
    recipe: Recipe, records: Records, sessions: SessionTable, cache: Cache
) -> Vectorizer:
    assert recipe.vectorizer is not None
    records, sessions = records[sessions.train_rows], sessions[sessions.train_rows]
    inputs = [recipe.vectorizer, "".join(records.keys), sessions.identity()]
    return cache.remember("vectorizers", inputs, partial(recipe.vectorizer.fit, records, sessions))


def make_vectors(vectorizer: Vectorizer, records: Records, cache: Cache) -> Matrix:
    """(sessions, dimensions): sparse in memory, or dense in a memory-mapped file of the cache."""
    example = vectorizer.transform(records[:1])
    parts = chunks(len(records), _SESSIONS_AT_ONCE)
    if sparse.issparse(example):
        return sparse.vstack([vectorizer.transform(records[rows]) for rows in parts], format="csr")
    path = cache.path("vectors", fingerprint(vectorizer, "".join(records.keys)))
    if not path.exists():
        with atomic_path(path) as scratch:
            np.lib.format.open_memmap(scratch, "w+", "<f4", (len(records), example.shape[1]))
            _fill(scratch, vectorizer, [(rows.start, records[rows]) for rows in parts])
    return np.load(path, mmap_mode="r")


def _fill(path: Path, vectorizer: Vectorizer, jobs: list[tuple[int, Records]]) -> None:
    """Workers write in place, since sending vectors back takes longer than making them.

    Those of a cluster do send them: a network file system may undo one of two writes to a page.
    """
    header, in_place = np.load(path, mmap_mode="r").offset, jobs_stay_on_this_machine()

    def write(row: int, vectors: Array) -> None:
        with path.open("r+b") as file:
            file.seek(header + 4 * vectors.shape[1] * row)
            file.write(np.ascontiguousarray(vectors, "<f4").data)

    def make(job: tuple[int, Records]) -> tuple[int, Array] | None:
        made = job[0], vectorizer.transform(job[1])
        if not in_place:
            return made
        write(*made)
        return None

    for made in map_jobs(make, jobs, "Making vectors"):
        if made:
            write(*made)


def relate_vectors(vectors: Matrix, sessions: SessionTable) -> VectorSpace:
    """The training vectors, whose Gram matrix the later nodes then share."""
    return VectorSpace(vectors, sessions.train_rows)
