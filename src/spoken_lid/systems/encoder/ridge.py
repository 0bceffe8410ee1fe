"""Least-squares codes, which make more of a small corpus's encoder vectors than SVMs do."""

from collections.abc import Sequence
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
from spoken_lid.stages import Scorer
from spoken_lid.stages.cross_fitting import cross_fit, mean_model
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.encoder.pooling import balanced_sample, ridge_duals

# The cost is cubic in this. The SVMs beside it learn from every session.
_SAMPLE_SESSIONS = 6000
_SESSIONS_AT_ONCE = 512


@dataclass
class RidgeCodes(Scorer, tag="ridge_codes", training_only="seed"):
    """Ridge regression to each class, cross-fitted and decoded as output codes are."""

    seed: int = 0
    weights_: Annotated[Array, "dimensions classes"] = learnt()
    detectors_: Detectors = learnt()

    def fit_score(self, records: Records, vectors: Matrix, sessions: SessionTable) -> Array:
        rows, classes = sessions.train_rows, len(sessions.classes)
        sample = balanced_sample(sessions, rows, _SAMPLE_SESSIONS)
        inputs = vectors[sample]
        gram, truth = inputs @ inputs.T, np.eye(classes, dtype=np.float32)[sessions.labels[sample]]
        solve = partial(ridge_duals, gram, truth, sessions.seconds[sample])
        self.weights_, codes = cross_fit(
            sessions,
            rows,
            sessions.detector_rows,
            lambda mask: inputs.T @ solve(mask[sample]),
            lambda weights, own: np.vstack(
                [vectors[own[part]] @ weights for part in chunks(len(own), _SESSIONS_AT_ONCE)]
            ),
            merge=mean_model,
            run=map_threads,
        )
        self.detectors_, scores = fit_detectors(
            codes, sessions, one_versus_rest(classes), DetectorSettings(), self.seed
        )
        return scores

    def score(self, records: Sequence[Record], vectors: Matrix) -> Array:
        return self.detectors_.score(vectors @ self.weights_)
