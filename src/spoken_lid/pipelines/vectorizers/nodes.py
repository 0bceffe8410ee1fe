from functools import partial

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
    batches = [records[rows] for rows in chunks(len(records), _SESSIONS_AT_ONCE)]
    if sparse.issparse(example):
        return sparse.vstack([vectorizer.transform(batch) for batch in batches], format="csr")
    path = cache.path("vectors", fingerprint(vectorizer, "".join(records.keys)))
    if not path.exists():
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(records), example.shape[1])}
        with atomic_path(path) as scratch, scratch.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for part in map_jobs(vectorizer.transform, batches, "Making vectors"):
                part.astype("<f4", copy=False).tofile(file)
    return np.load(path, mmap_mode="r")


def relate_vectors(vectors: Matrix, sessions: Sessions) -> VectorSpace:
    """The training vectors, whose Gram matrix the later nodes then share."""
    return VectorSpace(vectors, sessions.train_rows)
