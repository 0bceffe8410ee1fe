"""The multi-language model (MLM): one mixture a language, joined, with near twins merged."""

from collections.abc import Sequence

import numpy as np

from spoken_lid.core.arrays import Array, chunks
from spoken_lid.gmm.mixture import Mixture


def concatenate(mixtures: Sequence[Mixture]) -> Mixture:
    """One mixture in which each of these has the same total weight."""
    return Mixture.stack([mixture.normalised() for mixture in mixtures]).normalised()


def merge_groups(mixture: Mixture, threshold: float) -> Array:
    """(C,) groups that pair off components whose symmetric KL divergence is under ``threshold``.

    The divergence is KL(p‖q) + KL(q‖p), in nats. Pairs are each other's nearest among the
    components still single, so no component is merged twice. `pool` does the merging.
    """
    leaders = np.arange(len(mixture))
    single = leaders.copy()
    while threshold > 0 and len(single) > 1:
        nearest, divergences = _nearest(mixture[single])
        close, own = divergences < threshold, np.arange(len(single))
        paired = close & (nearest[nearest] == own)
        if not paired.any():
            break
        leaders[single[paired]] = single[np.minimum(own, nearest)[paired]]
        single = single[close & ~paired]
    return np.unique(leaders, return_inverse=True)[1]


def _nearest(mixture: Mixture) -> tuple[Array, Array]:
    """Each component's nearest other one, and the divergence between them."""
    means, precisions = mixture.means - mixture.centre, 1 / mixture.variances
    ones = np.ones((len(mixture), 1), np.float32)
    # moments[p] · weights[q] is the mean squared Mahalanobis distance from q of a draw from p.
    moments = np.hstack([means**2 + mixture.variances, means, ones])
    constants = np.sum(means**2 * precisions, axis=1, keepdims=True)
    weights = np.hstack([precisions, -2 * means * precisions, constants])
    left, right = np.hstack([moments, weights]), np.hstack([weights, moments])
    nearest, least = np.empty(len(mixture), int), np.empty(len(mixture))
    for rows in chunks(len(mixture), 512):
        sums = left[rows] @ right.T
        np.fill_diagonal(sums[:, rows], np.inf)
        nearest[rows], least[rows] = sums.argmin(axis=1), sums.min(axis=1)
    return nearest, least / 2 - mixture.dimensions
