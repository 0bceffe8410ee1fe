"""Many linear SVMs on the same vectors, solved together.

The method is liblinear's dual coordinate descent (Hsieh et al., 2008), a block of rows at a time:
one matrix product gives the block's outputs in every SVM, and a short sequential sweep updates
its coefficients. Folds and one-versus-one pairs are columns like any other, with some rows left
out. As in liblinear, the bias is the weight of a constant feature.
"""

import logging
from typing import NamedTuple

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks, to_device, to_numpy
from spoken_lid.ensemble.space import VectorSpace, inner_products

logger = logging.getLogger(__name__)

TOLERANCE = 0.03
_MAX_EPOCHS = 300
_BLOCK_ROWS = 128


class Svms(NamedTuple):
    weights: Array
    """(dimensions, Q)"""
    biases: Array
    """(Q,)"""
    duals: Array
    """(rows, Q) α·y: positive for support vectors on the positive side, negative on the other."""


def fit_svms(vectors: Matrix, signs: Array, *, c: float, tolerance: float = TOLERANCE) -> Svms:
    """One hinge-loss SVM for each column of ``signs``, (rows, Q) of +1, −1, or 0 to leave out."""
    space = VectorSpace(vectors)
    duals = solve_hinge(space, signs, c=c, tolerance=tolerance)
    return Svms(*space.weights(duals), duals)


def solve_hinge(
    space: VectorSpace, signs: Array, *, c: float | Array, tolerance: float = TOLERANCE
) -> Array:
    """(rows, Q) signed dual coefficients. ``c`` may differ by row and by column.

    An SVM is done when no row breaks its optimality condition by more than ``tolerance``, in
    units of the margin.
    """
    bounds = np.asarray(signs * np.float32(c), np.float32)
    return _descend(space, signs, np.minimum(bounds, 0), np.maximum(bounds, 0), 0.0, tolerance)


def solve_least_squares(space: VectorSpace, targets: Array, *, ridge: float) -> Array:
    """(rows, Q) dual coefficients of ridge regression onto ``targets``."""
    unbounded = np.full(targets.shape, np.inf, np.float32)
    return _descend(space, targets, -unbounded, unbounded, ridge, TOLERANCE / 10)


def _descend(
    space: VectorSpace, targets: Array, lower: Array, upper: Array, ridge: float, tolerance: float
) -> Array:
    """Minimise ½ aᵀ(K + ridge·I)a − aᵀ·targets within the bounds, column by column."""
    # Numba is slow to import, and identification never needs this.
    from spoken_lid.ensemble.sweep import sweep

    solution = np.zeros(targets.shape, np.float32)
    columns = np.arange(targets.shape[1])
    targets, duals = np.ascontiguousarray(targets, np.float32), solution.copy()
    lower, upper = np.ascontiguousarray(lower), np.ascontiguousarray(upper)
    model = (_DualModel if space.uses_gram else _PrimalModel)(space, len(columns))
    random = np.random.default_rng(0)
    for _ in range(_MAX_EPOCHS):
        worst = np.zeros(len(columns), np.float32)
        # Blocks are drawn afresh: fixed ones, or a fixed order, take many times the epochs.
        order = random.permutation(len(space))
        for part in chunks(len(space), _BLOCK_ROWS):
            rows = order[part]
            gram, outputs = (np.ascontiguousarray(each, np.float32) for each in model.read(rows))
            model.update(sweep(gram, outputs, rows, targets, lower, upper, ridge, duals, worst))
        solution[:, columns] = duals
        unsolved = np.flatnonzero(worst > tolerance)
        if not len(unsolved):
            return solution
        if len(unsolved) < 0.8 * len(columns):
            columns = columns[unsolved]
            targets, lower, upper, duals = (
                array.take(unsolved, axis=1) for array in (targets, lower, upper, duals)
            )
            model.keep(unsolved)
    logger.debug("%d SVMs stopped up to %.2g short of their margin", len(unsolved), worst.max())
    return solution


class _DualModel:
    """Outputs from the Gram matrix and the coefficients."""

    def __init__(self, space: VectorSpace, columns: int) -> None:
        self.gram = to_device(space.gram)
        self.duals = to_device(np.zeros((len(space), columns), np.float32))

    def read(self, rows: Array) -> tuple[Array, Array]:
        """A block's inner products and outputs."""
        self.rows = to_device(rows)
        products = self.gram[self.rows]
        return to_numpy(products[:, self.rows]), to_numpy(products @ self.duals)

    def update(self, steps: Array) -> None:
        self.duals[self.rows] += to_device(steps)

    def keep(self, columns: Array) -> None:
        self.duals = to_device(to_numpy(self.duals).take(columns, axis=1))


class _PrimalModel:
    """Outputs from the vectors and the weights."""

    def __init__(self, space: VectorSpace, columns: int) -> None:
        self.space = space
        # Sparse products have no array API, so they stay with SciPy.
        self.place = to_device if isinstance(space.vectors, np.ndarray) else lambda array: array
        self.weights = self.place(np.zeros((space.vectors.shape[1], columns), np.float32))
        self.biases = np.zeros(columns, np.float32)

    def read(self, rows: Array) -> tuple[Array, Array]:
        vectors = self.space.vectors[self.space.rows[rows]]
        self.block = self.place(vectors)
        return inner_products(vectors), to_numpy(self.block @ self.weights) + self.biases

    def update(self, steps: Array) -> None:
        self.weights += self.block.T @ self.place(steps)
        self.biases += steps.sum(axis=0)

    def keep(self, columns: Array) -> None:
        self.weights = self.place(to_numpy(self.weights).take(columns, axis=1))
        self.biases = self.biases[columns]
