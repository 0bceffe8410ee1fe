"""Linear maps from vectors to output codes, cross-fitted so that later stages can trust them."""

from dataclasses import dataclass

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks, log_softmax
from spoken_lid.core.parallel import map_threads
from spoken_lid.core.storage import Stored
from spoken_lid.ensemble.partitions import one_versus_rest
from spoken_lid.ensemble.projections import align, fit_projection
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.ensemble.svm import solve_hinge
from spoken_lid.stages.session_table import Fold, SessionTable

_COSTS = (0.1, 0.3, 1.0, 3.0)
_ENOUGH_HELD_OUT = 1500


@dataclass
class LinearCoder(Stored):
    weights: Array
    """(dimensions, Q)"""
    biases: Array
    """(Q,)"""

    def transform(self, vectors: Matrix) -> Array:
        """(sessions, Q) codes."""
        parts = [vectors[rows] @ self.weights for rows in chunks(vectors.shape[0], 2048)]
        return np.concatenate(parts) + self.biases


def fit_svm_coder(
    space: VectorSpace,
    sessions: SessionTable,
    partitions: Array,
    *,
    c: float,
    folds: list[Fold],
    by_duration: bool = False,
) -> tuple[LinearCoder, Array]:
    """SVMs on the space's rows, and the (sessions, Q) codes of all sessions.

    With ``folds``, the coder is the mean of the folds' SVMs, and a session's code comes from those
    that left it out. With ``by_duration``, an error on a session costs in proportion to its length.
    """
    signs = partitions.T[sessions.labels[space.rows]]
    costs = c * _importance(sessions.seconds[space.rows]) if by_duration else c
    masks = [fold.fit[space.rows, None] for fold in folds] or [np.array(True)]
    space.prepare()
    duals = map_threads(lambda mask: solve_hinge(space, signs * mask, c=costs), masks)
    coder = LinearCoder(*space.weights(np.mean(duals, axis=0)))
    codes = coder.transform(space.vectors)
    for fold, fold_duals in zip(folds, duals, strict=False):
        codes[fold.score] = space.outputs(fold_duals)[fold.score[space.rows]]
    return coder, codes


def fit_projection_coder(
    space: VectorSpace,
    sessions: SessionTable,
    *,
    kind: str,
    size: int,
    folds: list[Fold],
    seed: int,
) -> tuple[LinearCoder, Array]:
    """As `fit_svm_coder`, with a projection in place of the SVMs."""
    row_sets = [np.flatnonzero(fold.fit) for fold in folds] or [space.rows]
    size = max(1, min(size, space.vectors.shape[1] - 1, *(len(rows) - 1 for rows in row_sets)))
    coders: list[LinearCoder] = []
    for rows in row_sets:
        weights, biases = fit_projection(
            space.vectors[rows], sessions.labels[rows], kind=kind, size=size, seed=seed
        )
        coders.append(
            LinearCoder(*align(weights, biases, coders[0].weights if coders else weights))
        )
    coder = LinearCoder(
        np.mean([each.weights for each in coders], axis=0),
        np.mean([each.biases for each in coders], axis=0),
    )
    codes = coder.transform(space.vectors)
    for fold, fold_coder in zip(folds, coders, strict=False):
        codes[fold.score] = fold_coder.transform(space.vectors[np.flatnonzero(fold.score)])
    return coder, codes


def _importance(seconds: Array) -> Array:
    return (seconds / seconds.mean())[:, None]


def choose_cost(space: VectorSpace, sessions: SessionTable, *, by_duration: bool = False) -> float:
    """The SVM cost whose one-versus-rest outputs best predict held-out speakers' classes."""
    own = sessions[space.rows]
    signs = one_versus_rest(len(own.classes))[own.labels]
    costs = np.repeat(_COSTS, signs.shape[1]) * (_importance(own.seconds) if by_duration else 1)
    folds = own.cross_folds(np.ones(len(own), bool))
    held_so_far = np.cumsum([fold.score.sum() for fold in folds])
    folds = folds[: np.searchsorted(held_so_far, _ENOUGH_HELD_OUT) + 1]

    def held_out(fold: Fold) -> Array:
        tiled = np.tile(signs * fold.fit[:, None], len(_COSTS))
        return space.outputs(solve_hinge(space, tiled, c=costs, tolerance=0.1))[fold.score]

    space.prepare()
    by_cost = np.split(np.concatenate(map_threads(held_out, folds)), len(_COSTS), axis=1)
    labels = np.concatenate([own.labels[fold.score] for fold in folds])
    return _COSTS[np.argmin([scaled_loss(each, labels) for each in by_cost])]


def scaled_loss(scores: Array, labels: Array) -> float:
    """Cross-entropy in nats of (sessions, classes) scores at their best scale."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    centred = (centred - centred.mean(axis=0)) / (centred.std() + 1e-12)
    rows = np.arange(len(labels))
    scales = np.geomspace(0.2, 20, 40)
    return float(min(-log_softmax(scale * centred)[rows, labels].mean() for scale in scales))
