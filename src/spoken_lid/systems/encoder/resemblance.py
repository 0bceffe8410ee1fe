"""How closely a session resembles each class, whatever the other classes are."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.parallel import map_threads
from spoken_lid.core.storage import Stored
from spoken_lid.stages import Scorer
from spoken_lid.stages.cross_fitting import cross_fit
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.encoder.pooling import UnitScaler, balanced_sample

_SAMPLE_SESSIONS = 3000
_SESSIONS_AT_ONCE = 512
_DIRECTIONS = 128
# Directions with less than this share of the variance within classes are left as they are.
_SHRINKAGE = 1 / 400


class WhitenedMeans(Stored, tag="whitened_means"):
    """Class means in a space where the main ways in which a class varies are scaled down."""

    directions_: Annotated[Array, "directions dimensions"]
    cuts_: Annotated[Array, "directions"]
    means_: Annotated[Array, "classes dimensions"]

    def fit(self, vectors: Array, labels: Array, classes: int) -> Self:
        from sklearn.utils.extmath import randomized_svd

        members = (labels[:, None] == np.arange(classes)).astype(np.float32)
        means = members.T @ vectors / members.sum(axis=0).clip(1)[:, None]
        residuals = vectors - means[labels]
        _, spreads, self.directions_ = randomized_svd(
            residuals, min(_DIRECTIONS, *residuals.shape), n_iter=1, random_state=0
        )
        floor = _SHRINKAGE * float(np.vdot(residuals, residuals)) + 1e-12
        self.cuts_ = 1 - np.sqrt(floor / (spreads**2 + floor))
        self.means_ = self._whiten(means)
        return self

    def cosines(self, vectors: Array) -> Array:
        """(sessions, classes)."""
        return self._whiten(vectors) @ self.means_.T

    def _whiten(self, vectors: Array) -> Array:
        white = vectors - (vectors @ self.directions_.T * self.cuts_) @ self.directions_
        return white / (np.linalg.norm(white, axis=1, keepdims=True) + 1e-12)


class Resemblance(Scorer, tag="resemblance"):
    """The whitened cosine to each class's mean, on the decoder's states or else on the vectors.

    An SVM only says which class is nearer. This score is low for every class when the language is
    a new one, which the out-of-set model needs.
    """

    absolute = True
    scaler_: UnitScaler | None
    means_: WhitenedMeans

    def fit_score(self, records: Records, vectors: Matrix | None, sessions: SessionTable) -> Array:
        rows = sessions.scorer_rows
        sample = balanced_sample(sessions, rows, _SAMPLE_SESSIONS)
        self.scaler_ = None
        if "decoder" in records[0]:
            self.scaler_ = UnitScaler().fit(_decoder_states(records[sample]))
        inputs = self._inputs(records, vectors, sample)

        def fit(mask: Array) -> WhitenedMeans:
            used = mask[sample]
            labels = sessions.labels[sample][used]
            return WhitenedMeans().fit(inputs[used], labels, len(sessions.classes))

        def score(means: WhitenedMeans, own: Array) -> Array:
            parts = (own[part] for part in chunks(len(own), _SESSIONS_AT_ONCE))
            return np.vstack([means.cosines(self._inputs(records, vectors, x)) for x in parts])

        later_rows = sessions.calibration_rows
        self.means_, scores = cross_fit(sessions, rows, later_rows, fit, score, run=map_threads)
        return scores

    def score(self, records: Sequence[Record], vectors: Matrix) -> Array:
        return self.means_.cosines(self._inputs(records, vectors, np.arange(len(records))))

    def _inputs(self, records: Sequence[Record], vectors: Matrix, rows: Array) -> Array:
        if self.scaler_ is None:
            return vectors[rows]
        return self.scaler_.transform(_decoder_states([records[row] for row in rows]))


def _decoder_states(records: Sequence[Record]) -> Array:
    return np.array([record["decoder"] for record in records], np.float32)
