"""Training a mixture by expectation-maximisation."""

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.errors import ParameterError
from spoken_lid.gmm.mixture import Mixture
from spoken_lid.gmm.selection import Selector


def fit_mixture(
    frames: Array,
    n_components: int,
    *,
    iterations: int = 10,
    seed: int = 0,
    variance_floor: float = 0.01,
    min_occupancy: float = 3.0,
    agreement: float = 1.0,
) -> Mixture:
    """EM on (T, D) frames in memory, from seeded frames as means.

    The result always has ``n_components`` components. See `Accumulator.update` for the limits.
    It is exact unless ``agreement`` is under 1: see `Selector.fit`.
    """
    if len(frames) == 0:
        raise ParameterError("a mixture cannot be fitted to no frames")
    rng = np.random.default_rng(seed)
    chosen = rng.choice(len(frames), n_components, replace=len(frames) < n_components)
    variances = np.tile(np.maximum(frames.var(axis=0, dtype=np.float64), 1e-10), (n_components, 1))
    mixture = Mixture(np.full(n_components, 1 / n_components), frames[chosen], variances)
    for iteration in range(iterations):
        statistics = Selector.fit(mixture, frames, agreement=agreement).accumulate(frames)
        mixture = statistics.update(variance_floor=variance_floor, min_occupancy=min_occupancy)
        if iteration < iterations - 1:
            mixture = recover_empty(mixture, statistics.counts, min_occupancy, rng)
    return mixture


def recover_empty(
    mixture: Mixture, counts: Array, min_occupancy: float, rng: np.random.Generator
) -> Mixture:
    """Move each starved component to share the frames of one of the fullest."""
    empty = np.flatnonzero(counts < min_occupancy)
    donors = np.argsort(-counts, kind="stable")[: len(empty)]
    donors = donors[counts[donors] >= 4 * min_occupancy]
    empty = empty[: len(donors)]
    weights, means, variances = (
        array.copy() for array in (mixture.weights, mixture.means, mixture.variances)
    )
    step = 0.2 * np.sqrt(variances[donors]) * rng.standard_normal(means[donors].shape)
    weights[empty] = weights[donors] = (weights[donors] + weights[empty]) / 2
    variances[empty] = variances[donors]
    means[empty] = means[donors] + step
    means[donors] -= step
    return Mixture(weights, means, variances)
