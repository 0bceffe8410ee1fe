"""SVM recursive feature elimination (Guyon et al., 2002) for token n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from spoken_lid.core.arrays import Array, Matrix
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.fields import learnt
from spoken_lid.ensemble.balance import centring_biases
from spoken_lid.ensemble.codes import LinearCoder, choose_cost
from spoken_lid.ensemble.partitions import one_versus_rest
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.ensemble.svm import fit_svms
from spoken_lid.stages import Scorer
from spoken_lid.stages.cross_fitting import cross_fit
from spoken_lid.stages.session_table import SessionTable


def eliminate(vectors: Matrix, signs: Array, *, c: float, keep: float) -> tuple[Array, LinearCoder]:
    """The share ``keep`` of the columns that survive, and the SVMs on those columns.

    Each round trains the SVMs and drops up to half of the columns: those with the least sum of
    squared weights.
    """
    columns = np.arange(vectors.shape[1])
    wanted = max(1, round(keep * len(columns)))
    while True:
        weights, biases, _ = fit_svms(vectors, signs, c=c)
        if len(columns) == wanted:
            return columns, LinearCoder(weights, biases)
        ranking = np.argsort(-np.square(weights).sum(axis=1), kind="stable")
        kept = np.sort(ranking[: max(wanted, len(columns) // 2)])
        columns, vectors = columns[kept], vectors[:, kept]


@dataclass
class EliminatingSvms(Scorer, tag="eliminating_svms", training_only="keep c"):
    """One-versus-rest SVMs on selected n-grams. Selection sees labels, so each fold repeats it."""

    keep: float
    c: float | None = None
    columns_: Annotated[Array, "kept"] = learnt()
    coder_: LinearCoder = learnt()

    def fit_score(self, records: Records, vectors: Matrix | None, sessions: SessionTable) -> Array:
        assert vectors is not None
        rows = sessions.scorer_rows
        cost = self.c or choose_cost(VectorSpace(vectors, rows), sessions)
        signs = one_versus_rest(len(sessions.classes))[sessions.labels]

        def fit(mask: Array) -> tuple[Array, LinearCoder]:
            return eliminate(vectors[np.flatnonzero(mask)], signs[mask], c=cost, keep=self.keep)

        def score(model: tuple[Array, LinearCoder], own: Array) -> Array:
            return model[1].transform(vectors[:, model[0]], own)

        model, scores = cross_fit(sessions, rows, sessions.calibration_rows, fit, score)
        self.columns_, self.coder_ = model
        biases = centring_biases(scores, sessions)
        self.coder_.biases += biases
        self.coder_.cost = cost
        return scores + biases

    def score(self, records: Sequence[Record], vectors: Matrix) -> Array:
        return self.coder_.transform(vectors[:, self.columns_])
