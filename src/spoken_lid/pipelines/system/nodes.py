from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from spoken_lid.core.arrays import Array, Matrix, chunks, current_device
from spoken_lid.core.cache import Cache, Records, cache_key, is_sound, seal
from spoken_lid.core.files import atomic_path
from spoken_lid.core.parallel import map_jobs
from spoken_lid.ensemble.dar import Ranking
from spoken_lid.ensemble.selection_table import read_selection, selection_table
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.scoring.output_codes import Coding, OutputCodes
from spoken_lid.stages import FrontEnd, Vectorizer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.base import Recipe, System

_VECTORS_AT_ONCE, _SCORES_AT_ONCE = 128, 256  # sessions


def train_front_end(
    recipe: Recipe, table: pd.DataFrame, cache: Cache, recognizer_rows: pd.DataFrame | None = None
) -> FrontEnd:
    originals = table[(table["split"] == "train") & (table["copy"] == "")]
    front_end = recipe.make_front_end().with_corpus(pd.concat([originals, recognizer_rows]))
    if type(front_end).fit is FrontEnd.fit:
        return front_end
    sessions = SessionTable.from_table(originals)
    key = cache_key(front_end, current_device(), sessions.identity())
    return cache.remember("front_ends", key, partial(front_end.fit, sessions))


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
    parts = chunks(len(records), _VECTORS_AT_ONCE)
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


def read_partitions(scorer: OutputCodes, sessions: SessionTable) -> Ranking:
    assert scorer.ensemble.partitions is not None
    return read_selection(scorer.ensemble.partitions, sessions.classes).top(scorer.ensemble.size)


def describe_partitions(ranking: Ranking, sessions: SessionTable) -> pd.DataFrame:
    return selection_table(ranking, sessions.classes)


def train_ensemble(
    scorer: OutputCodes, space: VectorSpace, sessions: SessionTable, ranking: Ranking, cost: float
) -> Coding:
    return scorer.encode(space, sessions, ranking.partitions, cost)


def train_scorers(
    name: str,
    recipe: Recipe,
    records: Records,
    sessions: SessionTable,
    vectorizer: Vectorizer | None = None,
    vectors: Matrix | None = None,
    coding: Coding | None = None,
    ranking: Ranking | None = None,
) -> tuple[System, Array]:
    """The trained system, and its (sessions, streams, classes) held-out scores."""
    streams = [
        scorer.fit_detectors(coding, sessions, ranking)
        if isinstance(scorer, OutputCodes) and coding and ranking
        else scorer.fit_score(records, vectors, sessions)
        for scorer in recipe.scorers.values()
    ]
    system = System(name, recipe.front_end_name, vectorizer, recipe.scorers)
    return system, np.stack(streams, axis=1).astype(float)


def score_test_sessions(system: System, records: Records) -> Array:
    """(sessions, streams, classes), as `identify` would score them; empty without a test set."""
    parts = [system.score(records[rows]) for rows in chunks(len(records), _SCORES_AT_ONCE)]
    return np.concatenate(parts, dtype=float) if parts else np.empty((0, 0, 0))
