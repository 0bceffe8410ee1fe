"""Eigenchannels: the few directions in which speakers and channels move a session's means."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spoken_lid.arrays import Array
from spoken_lid.gmm.alignment import Statistics
from spoken_lid.storage import Stored

_PASSES = 3
_SPARE_DIRECTIONS = 10


@dataclass(eq=False)
class Eigenchannels(Stored):
    loadings: Array
    """(R, C, D) U: the offsets of a session whose factors are x are xU, with x ~ N(0, I)."""

    def shift(self, statistics: Statistics) -> Array:
        """(..., C, D) offsets xU for the most probable factors, given (..., C) statistics."""
        rank = len(self.loadings)
        flat, batch = self.loadings.reshape(rank, -1), statistics.counts.shape[:-1]
        precision = (statistics.counts @ self._products).reshape(*batch, rank, rank) + np.eye(rank)
        evidence = statistics.deviations.reshape(*batch, -1) @ flat.T
        factors = np.linalg.solve(precision, evidence[..., None])[..., 0].astype(np.float32)
        return (factors @ flat).reshape(statistics.deviations.shape)

    @cached_property
    def _products(self) -> Array:
        """(C, R²) each component's share of the factors' precision, for one frame."""
        by_component = self.loadings.transpose(1, 0, 2)
        return (by_component @ by_component.transpose(0, 2, 1)).reshape(len(by_component), -1)


def fit_eigenchannels(
    batches: Callable[[], Iterable[tuple[Array, Array]]], weights: Array, *, rank: int, seed: int
) -> Eigenchannels:
    """The leading principal directions of sessions' offsets within their classes.

    ``batches()`` yields (sessions, C, D) offsets with their (sessions,) classes, and is called
    once for each pass of a subspace iteration. Components count as their (C,) ``weights``, as in
    the KL kernel.
    """
    metric = np.sqrt(np.maximum(weights, 1e-9))[:, None]
    rng = np.random.default_rng(seed)
    basis: Array | None = None
    for _ in range(_PASSES):
        product, sums, sizes = np.float32(0), {}, {}  # type: ignore[var-annotated]
        for offsets, classes in batches():
            vectors = (offsets * metric).reshape(len(offsets), -1)
            if basis is None:
                basis = rng.standard_normal((vectors.shape[1], rank + _SPARE_DIRECTIONS), "float32")
            product += vectors.T @ (vectors @ basis)
            for label in np.unique(classes):
                sums[label] = sums.get(label, 0) + vectors[classes == label].sum(axis=0)
                sizes[label] = sizes.get(label, 0) + int(np.sum(classes == label))
        between = np.stack([sums[label] / sizes[label] ** 0.5 for label in sums])
        product = (product - between.T @ (between @ basis)) / sum(sizes.values())
        basis, variances = _principal_directions(product)
    assert basis is not None
    loadings = (basis[:, :rank] * np.sqrt(variances[:rank])).T
    return Eigenchannels(np.ascontiguousarray(loadings.reshape(-1, *offsets.shape[1:]) / metric))


def _principal_directions(matrix: Array) -> tuple[Array, Array]:
    """The left singular vectors and values of a tall matrix, by way of its small Gram matrix."""
    squares, rotation = np.linalg.eigh((matrix.T @ matrix).astype(np.float64))
    # The floor shrinks the directions that too few sessions leave undetermined.
    values = np.sqrt(np.maximum(squares[::-1], 1e-6 * squares[-1] + 1e-30))
    return matrix @ (rotation[:, ::-1] / values).astype(np.float32), values.astype(np.float32)
