from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from spoken_lid.arrays import Matrix, chunks
from spoken_lid.cache import Cache, Records
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.files import atomic_path
from spoken_lid.parallel import map_jobs
from spoken_lid.sessions import Sessions
from spoken_lid.stages import Vectorizer
from spoken_lid.storage import fingerprint
from spoken_lid.systems.base import Recipe

_SESSIONS_AT_ONCE = 128


def train_vectorizer(
    recipe: Recipe, records: Records, sessions: Sessions, cache: Cache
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
            shape = len(records), example.shape[1]
            header = np.lib.format.open_memmap(scratch, "w+", "<f4", shape).offset
            jobs = [(header + 4 * shape[1] * rows.start, records[rows]) for rows in parts]
            for _ in map_jobs(partial(_write_vectors, vectorizer, scratch), jobs, "Making vectors"):
                pass
    return np.load(path, mmap_mode="r")


def _write_vectors(vectorizer: Vectorizer, path: Path, job: tuple[int, Records]) -> None:
    """In place, since sending vectors back from a worker takes longer than making them."""
    offset, records = job
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(np.ascontiguousarray(vectorizer.transform(records), "<f4").data)


def relate_vectors(vectors: Matrix, sessions: Sessions) -> VectorSpace:
    """The training vectors, whose Gram matrix the later nodes then share."""
    return VectorSpace(vectors, sessions.train_rows)
