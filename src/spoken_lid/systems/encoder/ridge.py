"""Least-squares codes, which make more of a small corpus's encoder vectors than SVMs do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.fields import learnt
from spoken_lid.core.parallel import map_threads
from spoken_lid.ensemble.partitions import one_versus_rest
from spoken_lid.parameters.back_end import DetectorSettings
from spoken_lid.scoring.detectors import Detectors, fit_detectors
from spoken_lid.stages import Scorer, Vectorizer
from spoken_lid.stages.cross_fitting import cross_fit, mean_model
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.encoder.pooling import PooledLayers, balanced_sample, ridge_duals

# The cost is cubic in this. The SVMs beside it learn from every session.
_SAMPLE_SESSIONS = 6000
_SESSIONS_AT_ONCE = 512


@dataclass
class RidgeCodes(Scorer, tag="ridge_codes", training_only="seed below"):
    """Ridge regression to each class, cross-fitted and decoded as output codes are."""

    seed: int = 0
    below: bool = False
    """Pool the layer under the system's own, in place of taking its vectors."""
    vectorizer: PooledLayers | None = None
    weights_: Annotated[Array, "dimensions classes"] = learnt()
    detectors_: Detectors = learnt()

    def follow(self, vectorizer: Vectorizer) -> None:
        if self.below and isinstance(vectorizer, PooledLayers):
            self.vectorizer = PooledLayers(layer=max(vectorizer.layers_[0], 1))

    def fit_score(self, records: Records, vectors: Matrix, sessions: SessionTable) -> Array:
        assert self.vectorizer or not self.below, "follow the pooled layers first"
        if self.vectorizer:
            self.vectorizer.fit(records, sessions)
        rows, classes = sessions.train_rows, len(sessions.classes)
        sample = balanced_sample(sessions, rows, _SAMPLE_SESSIONS)
        inputs = np.concatenate(list(self._inputs(records, vectors, sample)))
        gram, truth = inputs @ inputs.T, np.eye(classes, dtype=np.float32)[sessions.labels[sample]]
        solve = partial(ridge_duals, gram, truth, sessions.seconds[sample])
        self.weights_, codes = cross_fit(
            sessions,
            rows,
            sessions.detector_rows,
            lambda mask: inputs.T @ solve(mask[sample]),
            lambda weights, own: np.vstack(
                [x @ weights for x in self._inputs(records, vectors, own)]
            ),
            merge=mean_model,
            run=map_threads,
        )
        self.detectors_, scores = fit_detectors(
            codes, sessions, one_versus_rest(classes), DetectorSettings(), self.seed
        )
        return scores

    def score(self, records: Sequence[Record], vectors: Matrix) -> Array:
        inputs = self.vectorizer.transform(records) if self.vectorizer else vectors
        return self.detectors_.score(inputs @ self.weights_)

    def _inputs(self, records: Records, vectors: Matrix, rows: Array) -> Iterator[Array]:
        for part in chunks(len(rows), _SESSIONS_AT_ONCE):
            own = rows[part]
            yield self.vectorizer.transform(records[own]) if self.vectorizer else vectors[own]
