"""Training vectors, with their inner products in whichever form is cheaper."""

from functools import cached_property

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks, to_device, to_numpy

MAX_GRAM_ROWS = 12_000  # 576 MB
_MAX_SPARSE_GRAM_ROWS = 30_000  # sparse vectors can be too wide for anything else
_COMMON_SHARE = 0.06


class VectorSpace:
    """Rows of a (sessions, dimensions) matrix, as the solver needs them.

    Every vector has a constant 1 appended in effect, which carries the bias. With few rows the
    solver works on their Gram matrix. Otherwise it streams the vectors, which may be
    memory-mapped, and its time and memory grow in proportion to the rows.
    """

    def __init__(self, vectors: Matrix, rows: Array | None = None, *, gram: bool | None = None):
        self.vectors = vectors
        self.rows = np.arange(vectors.shape[0])[slice(None) if rows is None else rows]
        limit = MAX_GRAM_ROWS if isinstance(vectors, np.ndarray) else _MAX_SPARSE_GRAM_ROWS
        self.uses_gram = len(self) <= min(limit, 2 * vectors.shape[1]) if gram is None else gram

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: slice) -> Matrix:
        """These of the space's vectors, as a view where they are consecutive."""
        chosen = self.rows[rows]
        if chosen[-1] - chosen[0] == len(chosen) - 1:
            return self.vectors[chosen[0] : chosen[-1] + 1]
        return self.vectors[chosen]

    @cached_property
    def gram(self) -> Array:
        """(rows, rows) inner products."""
        return inner_products(self.take(slice(None)))

    def prepare(self) -> None:
        """Make the Gram matrix, if it is used, before threads share the space."""
        if self.uses_gram:
            _ = self.gram

    def weights(self, duals: Array) -> tuple[Array, Array]:
        """(dimensions, Q) weights and (Q,) biases from (rows, Q) signed dual coefficients."""
        weights = np.zeros((self.vectors.shape[1], duals.shape[1]), np.float32)
        for rows in chunks(len(self), 2048):
            weights += self.take(rows).T @ duals[rows]
        return weights, duals.sum(axis=0)

    def outputs(self, duals: Array) -> Array:
        """(rows, Q) values of w·x + b on the space's own vectors."""
        if self.uses_gram:
            return self.gram @ duals
        weights, biases = self.weights(duals)
        parts = [self.take(rows) @ weights for rows in chunks(len(self), 2048)]
        return np.concatenate(parts) + biases


def inner_products(vectors: Matrix) -> Array:
    """(rows, rows), counting the constant feature."""
    products = (
        _dense_products(vectors) if isinstance(vectors, np.ndarray) else _sparse_products(vectors)
    )
    products += 1
    return products


def _dense_products(vectors: Array) -> Array:
    on_device = to_device(vectors)
    return to_numpy(on_device @ on_device.T).astype(np.float32, copy=False)


def _sparse_products(vectors: Matrix) -> Array:
    """Columns that many rows share are cheaper as dense products, and cost the most as sparse."""
    count, by_column = vectors.shape[0], vectors.tocsc()
    is_common = np.diff(by_column.indptr) > _COMMON_SHARE * count
    rare, common = by_column[:, ~is_common], by_column[:, is_common]
    products, by_row = np.empty((count, count), np.float32), rare.tocsr()
    for rows in chunks(count, 1024):
        products[rows] = (by_row[rows] @ rare.T).toarray()
    for columns in chunks(common.shape[1], 4096):
        products += _dense_products(common[:, columns].toarray())
    return products
