"""Cross-fitted linear maps from vectors to output codes, the outputs of Q classifiers."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks, log_softmax
from spoken_lid.core.parallel import map_threads
from spoken_lid.core.storage import Stored
from spoken_lid.ensemble.balance import balanced_weights
from spoken_lid.ensemble.partitions import one_versus_rest
from spoken_lid.ensemble.projections import align, fit_projection
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.ensemble.svm import solve_hinge
from spoken_lid.stages.cross_fitting import cross_fit, cross_validate, mean_model, speaker_folds
from spoken_lid.stages.session_table import SessionTable

_COSTS = (0.1, 0.3, 1.0, 3.0)
_ENOUGH_HELD_OUT = 1500


@dataclass
class LinearCoder(Stored, tag="linear_coder"):
    weights: Annotated[Array, "dimensions codes"]
    biases: Annotated[Array, "codes"]
    cost: float | None = None
    """The C of the SVMs, for reports; None for a projection."""

    def transform(self, vectors: Matrix, rows: Array | None = None) -> Array:
        """(sessions, Q) codes of all the vectors, or of those at the indices ``rows``."""
        rows = np.arange(vectors.shape[0]) if rows is None else rows
        # Unlike @, dot frees Python's global lock however few the results are.
        parts = [vectors[rows[part]].dot(self.weights) for part in chunks(len(rows), 2048)]
        return np.concatenate(parts) + self.biases


def fit_svm_coder(
    space: VectorSpace,
    sessions: SessionTable,
    partitions: Array,
    *,
    c: float,
    later_rows: Array,
    by_duration: bool = False,
) -> tuple[LinearCoder, Array]:
    """SVMs on the space's rows, and the (sessions, Q) codes of all sessions: see `cross_fit`.

    Where there are folds, the coder is the mean of their SVMs. With ``by_duration``, an error on a
    session costs in proportion to its length.
    """
    signs = partitions.T[sessions.labels[space.rows]]
    costs = c * _importance(sessions.seconds[space.rows]) if by_duration else c
    own = np.isin(np.arange(len(sessions)), space.rows)

    def fit(mask: Array) -> Array:
        return solve_hinge(space, signs * mask[space.rows, None], c=costs)

    def encode(duals: Array, rows: Array) -> Array:
        if own[rows].all():
            return space.outputs(duals)[np.searchsorted(space.rows, rows)]
        return LinearCoder(*space.weights(duals)).transform(space.vectors, rows)

    space.prepare()
    duals, codes = cross_fit(
        sessions, own, later_rows, fit, encode, merge=mean_model, run=map_threads
    )
    return LinearCoder(*space.weights(duals), float(c)), codes


def fit_projection_coder(
    vectors: Matrix, sessions: SessionTable, *, kind: str, size: int, seed: int
) -> tuple[LinearCoder, Array]:
    """As `fit_svm_coder` on the train split, with a projection in place of the SVMs."""
    rows, later_rows = sessions.train_rows, sessions.detector_rows
    fewest = min(int(fold.fit.sum()) for fold in speaker_folds(sessions, rows))
    size = max(1, min(size, vectors.shape[1] - 1, fewest - 1))
    first: list[Array] = []

    def fit(mask: Array) -> LinearCoder:
        weights, biases = fit_projection(
            vectors[np.flatnonzero(mask)], sessions.labels[mask], kind=kind, size=size, seed=seed
        )
        first[:] = first or [weights]
        return LinearCoder(*align(weights, biases, first[0]))

    def mean(coders: list[LinearCoder]) -> LinearCoder:
        weights, biases = zip(*((each.weights, each.biases) for each in coders), strict=True)
        return LinearCoder(np.mean(weights, axis=0), np.mean(biases, axis=0))

    return cross_fit(
        sessions,
        rows,
        later_rows,
        fit,
        lambda coder, own: coder.transform(vectors, own),
        merge=mean,
    )


def _importance(seconds: Array) -> Array:
    return (seconds / seconds.mean())[:, None]


def choose_cost(space: VectorSpace, sessions: SessionTable, *, by_duration: bool = False) -> float:
    """The SVM cost whose one-versus-rest outputs best predict held-out speakers' classes."""
    own = sessions[space.rows]
    signs = one_versus_rest(len(own.classes))[own.labels]
    costs = np.repeat(_COSTS, signs.shape[1]) * (_importance(own.seconds) if by_duration else 1)
    folds = speaker_folds(own)
    held_so_far = np.cumsum([fold.score.sum() for fold in folds])
    folds = folds[: np.searchsorted(held_so_far, _ENOUGH_HELD_OUT) + 1]

    def fit(mask: Array) -> Array:
        tiled = np.tile(signs * mask[:, None], len(_COSTS))
        return space.outputs(solve_hinge(space, tiled, c=costs, tolerance=0.1))

    space.prepare()
    outputs = cross_validate(folds, fit, lambda outputs, rows: outputs[rows], run=map_threads)
    scored = np.any([fold.score for fold in folds], axis=0)
    by_cost = np.split(outputs[scored], len(_COSTS), axis=1)
    return _COSTS[np.argmin([scaled_loss(each, own.labels[scored]) for each in by_cost])]


def scaled_loss(scores: Array, labels: Array) -> float:
    """Class-balanced cross-entropy in nats of (sessions, classes) scores at their best scale."""
    weights, rows = balanced_weights(labels), np.arange(len(labels))
    centred = scores - scores.mean(axis=1, keepdims=True)
    centred -= weights @ centred
    centred /= centred.std() + 1e-12
    scales = np.geomspace(0.2, 20, 40)
    return float(min(-weights @ log_softmax(scale * centred)[rows, labels] for scale in scales))
