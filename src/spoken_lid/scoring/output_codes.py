"""The scorers that work on any vector: output codes with detectors, and one-versus-rest SVMs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from spoken_lid.core.arrays import Array, Matrix
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.fields import learnt
from spoken_lid.core.storage import Stored
from spoken_lid.ensemble.balance import centring_biases
from spoken_lid.ensemble.codes import (
    LinearCoder,
    choose_cost,
    fit_projection_coder,
    fit_svm_coder,
)
from spoken_lid.ensemble.dar import Ranking, rank_partitions, with_every_class
from spoken_lid.ensemble.partitions import one_versus_one, one_versus_rest
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.parameters.back_end import DetectorSettings, EnsembleSettings
from spoken_lid.scoring.detectors import Detectors, fit_detectors
from spoken_lid.stages import Scorer
from spoken_lid.stages.session_table import SessionTable

_PROJECTIONS = ("svd", "pca", "lda")
_PAPER_SIZE = 105


@dataclass
class Coding(Stored, tag="coding"):
    coder: LinearCoder
    codes: Annotated[Array, "sessions codes"]
    """Cross-fitted for the sessions that train the detectors."""


@dataclass
class OutputCodes(Scorer, tag="output_codes", training_only="ensemble detectors seed"):
    """Paper A's back end. The pipeline runs the steps of `fit_score` as separate nodes."""

    ensemble: EnsembleSettings
    detectors: DetectorSettings
    seed: int = 0
    coder_: LinearCoder = learnt()
    ranking_: Ranking = learnt()
    detectors_: Detectors = learnt()

    def fit_score(self, records: Records, vectors: Matrix | None, sessions: SessionTable) -> Array:
        space = VectorSpace(vectors, sessions.train_rows)
        cost = self.choose_cost(space, sessions)
        ranking = self.select(space, sessions, cost)
        coding = self.encode(space, sessions, ranking.partitions, cost)
        return self.fit_detectors(coding, sessions, ranking)

    def choose_cost(self, space: VectorSpace, sessions: SessionTable) -> float:
        if self.ensemble.strategy in _PROJECTIONS:
            return 0.0
        return self.ensemble.c or choose_cost(
            space, sessions, by_duration=self.ensemble.by_duration
        )

    def select(self, space: VectorSpace, sessions: SessionTable, cost: float) -> Ranking:
        """The partitions to train SVMs on. A projection has none."""
        classes, labels = len(sessions.classes), sessions.labels[space.rows]
        if self.ensemble.strategy == "dar":
            size, method = self.size(classes), self.ensemble.ranking
            ranking = rank_partitions(space, labels, size=size, c=cost, method=method)
            return with_every_class(ranking, space, labels, cost)
        if self.ensemble.strategy in _PROJECTIONS:
            return Ranking(np.empty((0, classes), np.int8), np.empty(0))
        partitions = (one_versus_rest if self.ensemble.strategy == "ovr" else one_versus_one)(
            classes
        )
        return Ranking(partitions, np.full(len(partitions), np.nan))

    def encode(
        self, space: VectorSpace, sessions: SessionTable, partitions: Array, cost: float
    ) -> Coding:
        """Train an SVM on each partition, or the projection."""
        kind, size = self.ensemble.strategy, self.size(len(sessions.classes))
        if kind in _PROJECTIONS:
            fitted = fit_projection_coder(
                space.vectors, sessions, kind=kind, size=size, seed=self.seed
            )
        else:
            rows, by_duration = sessions.detector_rows, self.ensemble.by_duration
            fitted = fit_svm_coder(
                space, sessions, partitions, c=cost, later_rows=rows, by_duration=by_duration
            )
        return Coding(*fitted)

    def fit_detectors(self, coding: Coding, sessions: SessionTable, ranking: Ranking) -> Array:
        """Finish the fit, and return the sessions' held-out scores."""
        self.coder_, self.ranking_ = coding.coder, ranking
        self.detectors_, scores = fit_detectors(
            coding.codes, sessions, ranking.partitions, self.detectors, self.seed
        )
        return scores

    def score(self, records: Sequence[Record], vectors: Matrix) -> Array:
        return self.detectors_.score(self.coder_.transform(vectors))

    def size(self, classes: int) -> int:
        return self.ensemble.size or max(_PAPER_SIZE, 2 * classes)


@dataclass
class OneVersusRest(Scorer, tag="one_versus_rest", training_only="c"):
    """The output of each class's SVM. With no cost ``c``, cross-validation chooses one."""

    c: float | None = None
    coder_: LinearCoder = learnt()

    def fit_score(self, records: Records, vectors: Matrix | None, sessions: SessionTable) -> Array:
        space = VectorSpace(vectors, sessions.scorer_rows)
        self.coder_, scores = fit_svm_coder(
            space,
            sessions,
            one_versus_rest(len(sessions.classes)),
            c=self.c or choose_cost(space, sessions),
            later_rows=sessions.calibration_rows,
        )
        biases = centring_biases(scores, sessions)
        self.coder_.biases += biases
        return scores + biases

    def score(self, records: Sequence[Record], vectors: Matrix) -> Array:
        return self.coder_.transform(vectors)
