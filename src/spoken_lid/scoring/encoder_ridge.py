"""Least-squares codes, which make more of a small corpus's encoder vectors than SVMs do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spoken_lid.arrays import Array, Matrix, chunks
from spoken_lid.cache import Record, Records
from spoken_lid.ensemble.partitions import one_versus_rest
from spoken_lid.parameters.back_end import DetectorSettings
from spoken_lid.scoring.detectors import fit_detectors
from spoken_lid.sessions import Sessions
from spoken_lid.stages import Scorer
from spoken_lid.vectorizers.pooled import balanced_sample, ridge_duals

# The cost is cubic in this. The SVMs beside it learn from every session.
_SAMPLE_SESSIONS = 6000
_SESSIONS_AT_ONCE = 2048


@dataclass
class RidgeCodes(Scorer):
    """Ridge regression to each class, cross-fitted and decoded as output codes are."""

    seed: int = 0

    def fit_score(self, records: Records, vectors: Matrix, sessions: Sessions) -> Array:
        rows, classes = sessions.train_rows, len(sessions.classes)
        sample = balanced_sample(sessions, rows, _SAMPLE_SESSIONS)
        inputs = vectors[sample]
        gram, truth = inputs @ inputs.T, np.eye(classes, dtype=np.float32)[sessions.labels[sample]]
        folds = sessions.held_out_folds(rows, sessions.detector_rows)
        masks = [fold.fit for fold in folds] or [rows]
        weights = np.array([inputs.T @ ridge_duals(gram, truth, mask[sample]) for mask in masks])
        self.weights_ = weights.mean(axis=0)
        codes = vectors @ self.weights_
        for fold, own in zip(folds, weights, strict=False):
            held_out = np.flatnonzero(fold.score)
            for part in chunks(len(held_out), _SESSIONS_AT_ONCE):
                codes[held_out[part]] = vectors[held_out[part]] @ own
        self.detectors_, scores = fit_detectors(
            codes, sessions, one_versus_rest(classes), DetectorSettings(), self.seed
        )
        return scores

    def score(self, records: Sequence[Record], vectors: Matrix) -> Array:
        return self.detectors_.score(vectors @ self.weights_)
