"""Cosine scoring against each class's mean vector."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks
from spoken_lid.core.cache import Record
from spoken_lid.core.fields import learnt
from spoken_lid.core.parallel import map_threads
from spoken_lid.scoring.whitened_means import DIRECTIONS, SESSIONS_AT_ONCE, WhitenedMeans
from spoken_lid.stages.cross_fitting import cross_fit
from spoken_lid.stages.interfaces import GrowingScorer
from spoken_lid.stages.session_table import SessionTable


@dataclass
class CosineScorer(GrowingScorer, tag="cosine_scorer", training_only="directions"):
    """The cosines between a system's dense vectors and their classes' `WhitenedMeans`."""

    directions: int = DIRECTIONS
    """How many directions of variation within classes are whitened."""
    means_: WhitenedMeans = learnt()

    def fit_score(
        self, records: Sequence[Record], vectors: Matrix | None, sessions: SessionTable
    ) -> Array:
        def fit(mask: Array) -> WhitenedMeans:
            rows = np.flatnonzero(mask)
            return WhitenedMeans().fit(
                lambda part: self.inputs(records, vectors, rows[part]),
                sessions[rows],
                self.directions,
            )

        def score(means: WhitenedMeans, rows: Array) -> Array:
            parts = (rows[part] for part in chunks(len(rows), SESSIONS_AT_ONCE))
            return np.vstack([means.score(self.inputs(records, vectors, own)) for own in parts])

        self.means_, scores = cross_fit(
            sessions, sessions.scorer_rows, sessions.calibration_rows, fit, score, run=map_threads
        )
        return scores

    def score(self, records: Sequence[Record], vectors: Matrix) -> Array:
        return self.means_.score(self.inputs(records, vectors, np.arange(len(records))))

    def grown(self, records: Sequence[Record], vectors: Matrix, sessions: SessionTable) -> Self:
        bigger, rows = copy(self), np.arange(len(records))
        bigger.means_ = self.means_.grown(
            lambda part: self.inputs(records, vectors, rows[part]), sessions
        )
        return bigger

    def inputs(self, records: Sequence[Record], vectors: Matrix, rows: Array) -> Array:
        """(rows, dimensions) the vectors that are scored."""
        return vectors[rows]
