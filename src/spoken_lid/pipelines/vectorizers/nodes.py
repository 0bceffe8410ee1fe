from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from spoken_lid.core.arrays import Matrix, chunks, current_device
from spoken_lid.core.cache import Cache, Records, cache_key, is_sound, seal
from spoken_lid.core.files import atomic_path
from spoken_lid.core.parallel import map_jobs
from spoken_lid.stages import Vectorizer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.base import Recipe

_SESSIONS_AT_ONCE = 128


def train_vectorizer(
    recipe: Recipe, records: Records, sessions: SessionTable, cache: Cache
) -> Vectorizer:
    assert recipe.vectorizer is not None
    records, sessions = records[sessions.train_rows], sessions[sessions.train_rows]
    key = cache_key(recipe.vectorizer, "".join(records.keys), current_device(), sessions.identity())
    return cache.remember("vectorizers", key, partial(recipe.vectorizer.fit, records, sessions))


def make_vectors(vectorizer: Vectorizer, records: Records, cache: Cache) -> Matrix:
    """(sessions, dimensions): sparse in memory, or dense in a memory-mapped file of the cache."""
    example = vectorizer.transform(records[:1])
    parts = chunks(len(records), _SESSIONS_AT_ONCE)
    if sparse.issparse(example):
        return sparse.vstack([vectorizer.transform(records[rows]) for rows in parts], format="csr")
    path = cache.path("vectors", cache_key(vectorizer, "".join(records.keys), current_device()))
    if not is_sound(path):
        with atomic_path(path) as scratch:
            _fill(scratch, vectorizer, [records[rows] for rows in parts], example.shape[1])
            seal(scratch)
    return np.load(path, mmap_mode="r")


def _fill(path: Path, vectorizer: Vectorizer, parts: list[Records], dimensions: int) -> None:
    """Write a ``.npy`` file part by part, so that memory does not grow with the corpus."""
    header = {"descr": "<f4", "fortran_order": False, "shape": (sum(map(len, parts)), dimensions)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for vectors in map_jobs(vectorizer.transform, parts, "Making vectors"):
            file.write(np.ascontiguousarray(vectors, "<f4").data)
