"""Sufficient statistics of a mixture: gathered in pieces, summed, then turned into a model."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from spoken_lid.core.arrays import Array, to_numpy
from spoken_lid.gmm.mixture import Mixture, exponentiate

_TINY = 1e-10


@dataclass(eq=False)
class Accumulator:
    """Posterior-weighted float64 sums over frames."""

    counts: Array
    """(C,) Σ γ"""
    first: Array
    """(C, D) Σ γ x"""
    second: Array
    """(C, D) Σ γ x²"""
    log_likelihood: float = 0.0
    """Total over the frames whose posteriors came from a mixture."""

    @classmethod
    def zeros(cls, n_components: int, dimensions: int) -> "Accumulator":
        shape = (n_components, dimensions)
        return cls(np.zeros(n_components), np.zeros(shape), np.zeros(shape))

    def __add__(self, other: "Accumulator") -> "Accumulator":
        return Accumulator(
            self.counts + other.counts,
            self.first + other.first,
            self.second + other.second,
            self.log_likelihood + other.log_likelihood,
        )

    def __sub__(self, other: "Accumulator") -> "Accumulator":
        return self + Accumulator(-other.counts, -other.first, -other.second, -other.log_likelihood)

    def add(self, frames: Array, mixture: Mixture) -> None:
        """Add (T, D) frames under the mixture's exact posteriors."""
        dimensions = mixture.dimensions
        # Many chunks are summed in float32 on the device before one float64 addition here.
        for start in range(0, len(frames), 2**14):
            sums = 0.0
            for _, expanded, scores in mixture.scored_chunks(frames[start : start + 2**14]):
                likelihoods, totals, log_likelihoods = exponentiate(scores)
                sums += (expanded / totals).T @ likelihoods
                self.log_likelihood += float(log_likelihoods.sum(dtype=np.float64))
            moments = to_numpy(sums).T.astype(np.float64)
            first, second, counts = np.split(moments, [dimensions, 2 * dimensions], axis=1)
            centre = mixture.centre.astype(np.float64)
            self.counts += counts[:, 0]
            self.first += first + counts * centre
            self.second += second + (2 * first + counts * centre) * centre

    def add_sparse(self, frames: Array, components: Array, posteriors: Array) -> None:
        """Add (T, D) frames, each shared among N components: both other arrays are (T, N)."""
        _add_sparse(
            np.ascontiguousarray(frames, np.float32),
            np.ascontiguousarray(components, np.int32),
            np.ascontiguousarray(posteriors, np.float32),
            self.counts,
            self.first,
            self.second,
        )

    def update(
        self,
        previous: Mixture | None = None,
        *,
        variance_floor: float = 0.01,
        min_occupancy: float = 3.0,
    ) -> Mixture:
        """The maximum-likelihood mixture, with weights that sum to one.

        No variance falls under ``variance_floor`` times that of all the frames. A component with
        less than ``min_occupancy`` frames keeps its mean and variance in ``previous``, or else
        takes those of all the frames.
        """
        counts = np.maximum(self.counts, _TINY)[:, None]
        mean = self.first.sum(axis=0) / counts.sum()
        variance = np.maximum(self.second.sum(axis=0) / counts.sum() - mean**2, _TINY)
        means = self.first / counts
        variances = np.maximum(self.second / counts - means**2, variance_floor * variance)
        if previous is not None:
            mean, variance = previous.means, previous.variances
        fed = counts >= max(min_occupancy, 2 * _TINY)
        return Mixture(
            counts[:, 0] / counts.sum(),
            np.where(fed, means, mean),
            np.where(fed, np.maximum(variances, _TINY), variance),
        )

    def adapt_means(self, prior: Mixture, *, relevance: float) -> Mixture:
        """MAP adaptation of the means only; ``relevance`` is the prior's weight in frames."""
        means = (self.first + relevance * prior.means) / (self.counts[:, None] + relevance)
        return Mixture(prior.weights, means, prior.variances)


@njit(cache=True, nogil=True, fastmath=True)
def _add_sparse(
    frames: Array, components: Array, posteriors: Array, counts: Array, first: Array, second: Array
) -> None:
    for t in range(len(frames)):
        frame = frames[t]
        for n in range(components.shape[1]):
            posterior = np.float64(posteriors[t, n])
            if posterior > 0:
                component = components[t, n]
                counts[component] += posterior
                sums, squares = first[component], second[component]
                for d in range(len(frame)):
                    weighted = posterior * frame[d]
                    sums[d] += weighted
                    squares[d] += weighted * frame[d]
