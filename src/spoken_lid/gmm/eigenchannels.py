"""Eigenchannels: the few directions in which speakers and channels move a session's means."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.storage import Stored
from spoken_lid.gmm.alignment import Statistics

_PASSES = 3
_SPARE_DIRECTIONS = 10


@dataclass(eq=False)
class Eigenchannels(Stored, tag="eigenchannels"):
    loadings: Annotated[Array, "rank components dimensions"]
    """U: the offsets of a session whose factors are x are xU, with x ~ N(0, I)."""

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
    shape = next(iter(batches()))[0].shape[1:]
    size = (math.prod(shape), rank + _SPARE_DIRECTIONS)
    basis = np.random.default_rng(seed).standard_normal(size, np.float32)
    for _ in range(_PASSES):
        vectors = (((x * metric).reshape(len(x), -1), classes) for x, classes in batches())
        basis, variances = _principal_directions(_times_covariance(vectors, basis))
    loadings = (basis[:, :rank] * np.sqrt(variances[:rank])).T.reshape(rank, *shape)
    return Eigenchannels(np.ascontiguousarray(loadings / metric, np.float32))


def _times_covariance(batches: Iterable[tuple[Array, Array]], basis: Array) -> Array:
    """The within-class covariance of streamed vectors times ``basis``, without forming it."""
    product = np.zeros_like(basis)
    sums: dict[int, Array] = {}
    sizes: Counter[int] = Counter()
    for vectors, classes in batches:
        product += vectors.T @ (vectors @ basis)
        sizes.update(classes.tolist())
        for label, vector in zip(classes.tolist(), vectors, strict=True):
            sums[label] = sums.get(label, 0) + vector
    between = np.stack([total / sizes[label] ** 0.5 for label, total in sums.items()])
    return (product - between.T @ (between @ basis)) / sizes.total()


def _principal_directions(matrix: Array) -> tuple[Array, Array]:
    """The left singular vectors and values of a tall matrix, by way of its small Gram matrix."""
    squares, rotation = np.linalg.eigh((matrix.T @ matrix).astype(np.float64))
    # The floor shrinks the directions that too few sessions leave undetermined.
    values = np.sqrt(np.maximum(squares[::-1], 1e-6 * squares[-1] + 1e-30))
    return matrix @ (rotation[:, ::-1] / values).astype(np.float32), values.astype(np.float32)
