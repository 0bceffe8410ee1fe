import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks
from spoken_lid.core.cache import Records
from spoken_lid.ensemble.dar import Ranking
from spoken_lid.scoring.output_codes import Coding, OutputCodes
from spoken_lid.stages import Vectorizer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.base import Recipe, System

_SESSIONS_AT_ONCE = 256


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
    parts = [system.score(records[rows]) for rows in chunks(len(records), _SESSIONS_AT_ONCE)]
    return np.concatenate(parts, dtype=float) if parts else np.empty((0, 0, 0))
