"""A session aligned to a background model, and all that adapted models need from it.

An *offset* is how far an adapted mean lies from the background's, in standard deviations.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from spoken_lid.core.arrays import Array
from spoken_lid.core.cache import Record
from spoken_lid.errors import ModelError
from spoken_lid.gmm.mixture import Mixture

_LARGEST_GAP = 1e4  # fits float16


class Statistics(NamedTuple):
    counts: Array
    """(..., C) Σ γ"""
    deviations: Array
    """(..., C, D) Σ γ (x − mean) / σ"""

    def offsets(self, relevance: float) -> Array:
        """(..., C, D) offsets after means-only MAP adaptation."""
        return self.deviations / (self.counts + np.float32(relevance))[..., None]


@dataclass(frozen=True)
class Alignment:
    """Frames with their N best components.

    Gender-dependent models are stacked into one numbering, of which a session uses one block.
    Whatever is then estimated component by component is gender dependent too.
    """

    frames: Array
    """(T, D)"""
    components: Array
    """(T, N), best first."""
    gaps: Array
    """(T, N) how far each log-likelihood lies below the frame's best."""
    block: slice
    """The components of this session's gender."""
    size: int
    """The number of components over all genders."""

    def to_record(self) -> Record:
        return {
            "frames": self.frames.astype(np.float16),
            "components": self.components.astype(np.min_scalar_type(self.size)),
            "gaps": np.minimum(self.gaps, _LARGEST_GAP).astype(np.float16),
            "block": np.array([self.block.start, self.block.stop, self.size]),
        }

    @classmethod
    def from_record(cls, record: Record, n_best: int) -> Self:
        start, stop, size = record["block"].tolist()
        return cls(
            record["frames"].astype(np.float32),
            record["components"][:, :n_best].astype(np.int32),
            record["gaps"][:, :n_best].astype(np.float32),
            slice(start, stop),
            size,
        )

    def posteriors(self, scale: float) -> Array:
        """(T, N) posteriors from log-likelihoods times ``scale``; 0 shares a frame equally."""
        likelihoods = np.exp(-np.minimum(np.float32(scale) * self.gaps, 40))
        likelihoods *= self.gaps < _LARGEST_GAP
        return likelihoods / likelihoods.sum(axis=1, keepdims=True)

    def statistics(self, background: Mixture, scale: float) -> Statistics:
        self._check(background.means.shape)
        counts = np.zeros(len(background), np.float32)
        sums = np.zeros_like(background.means)
        _sum_frames(self.frames, self.components, self.posteriors(scale), counts, sums)
        sums -= counts[:, None] * background.means
        sums /= background.deviations
        return Statistics(counts, sums)

    def head(self, n_best: int) -> Self:
        """The same frames with only their ``n_best`` best components."""
        return replace(self, components=self.components[:, :n_best], gaps=self.gaps[:, :n_best])

    def log_ratios(
        self, background: Mixture, models: Array, *, shift: Array | None = None, scale: float = 1.0
    ) -> Array:
        """(M,) mean log-likelihood ratio a frame of adapted models against the background.

        ``models`` is (M, C, D) offsets. ``shift``, (C, D) offsets, moves the means of the models
        and the background alike. Only each frame's N best components are scored, and their
        log-likelihoods are multiplied by ``scale`` before they are summed.
        """
        self._check(models.shape[1:])
        residuals = self.frames[:, None] - background.means[self.components]
        residuals /= background.deviations[self.components]
        moved = self
        if shift is not None:
            steps = shift[self.components]
            gaps = self.gaps - np.einsum("tnd,tnd->tn", steps, residuals - steps / 2)
            gaps -= gaps.min(axis=1, keepdims=True)
            moved = replace(self, gaps=np.where(self.gaps < _LARGEST_GAP, gaps, self.gaps))
            residuals -= steps
        gains = np.float32(scale) * _gains(residuals, self.components, models)
        best = gains.max(axis=1, keepdims=True)
        ratios = moved.posteriors(scale)[:, None] @ np.exp(np.maximum(gains - best, -40))
        return (np.log(ratios) + best).mean(axis=(0, 1)) / scale

    def _check(self, shape: tuple[int, ...]) -> None:
        """The kernels check no bounds, so they must never see means of another shape."""
        if shape != (self.size, self.frames.shape[1]) or self.components.max() >= self.size:
            raise ModelError(f"the model is damaged: means of shape {shape} do not fit its frames")


@njit(cache=True, nogil=True, fastmath=True)
def _sum_frames(
    frames: Array, components: Array, posteriors: Array, counts: Array, sums: Array
) -> None:
    for t in range(len(frames)):
        for n in range(components.shape[1]):
            component, posterior = components[t, n], posteriors[t, n]
            counts[component] += posterior
            for d in range(frames.shape[1]):
                sums[component, d] += posterior * frames[t, d]


@njit(cache=True, nogil=True, fastmath=True)
def _gains(residuals: Array, components: Array, models: Array) -> Array:
    """(T, N, M) rise in each chosen component's log density when a model moves its mean."""
    n_frames, n_best, dimensions = residuals.shape
    gains = np.empty((n_frames, n_best, models.shape[0]), np.float32)
    for m in range(models.shape[0]):
        for t in range(n_frames):
            for n in range(n_best):
                offset, residual = models[m, components[t, n]], residuals[t, n]
                gain = np.float32(0)
                for d in range(dimensions):
                    gain += offset[d] * (residual[d] - np.float32(0.5) * offset[d])
                gains[t, n, m] = gain
    return gains
