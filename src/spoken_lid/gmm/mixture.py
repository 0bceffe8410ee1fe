"""The diagonal Gaussian mixture, and its exact scoring as one matrix product."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from spoken_lid.core.arrays import (
    Array,
    DeviceArray,
    chunks,
    namespace,
    pays_to_move,
    to_device,
    to_numpy,
)
from spoken_lid.core.storage import Stored

# Likelihoods further than this below a frame's best would be denormal, which is very slow.
_LOG_FLOOR = -60.0
_MIN_WEIGHT = 1e-30


@dataclass(eq=False)
class Mixture(Stored, tag="mixture"):
    """C Gaussians with diagonal covariance in D dimensions. Treat it as immutable.

    The weights need not sum to one, so the components of several models can be stacked.
    """

    weights: Annotated[Array, "components"]
    means: Annotated[Array, "components dimensions"]
    variances: Annotated[Array, "components dimensions"]

    def __post_init__(self) -> None:
        self.weights = np.ascontiguousarray(self.weights, np.float32)
        self.means = np.ascontiguousarray(self.means, np.float32)
        self.variances = np.ascontiguousarray(self.variances, np.float32)

    def __getstate__(self) -> dict[str, Any]:
        """The cached properties are not saved."""
        return {"weights": self.weights, "means": self.means, "variances": self.variances}

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, components: slice | Array) -> "Mixture":
        return Mixture(self.weights[components], self.means[components], self.variances[components])

    @staticmethod
    def stack(mixtures: Sequence["Mixture"]) -> "Mixture":
        """All the components in order, with their weights unchanged."""
        return Mixture(
            np.concatenate([mixture.weights for mixture in mixtures]),
            np.concatenate([mixture.means for mixture in mixtures]),
            np.concatenate([mixture.variances for mixture in mixtures]),
        )

    def normalised(self) -> "Mixture":
        """The same components with weights that sum to one."""
        return Mixture(self.weights / self.weights.sum(), self.means, self.variances)

    @property
    def dimensions(self) -> int:
        return int(self.means.shape[1])

    @cached_property
    def centre(self) -> Array:
        """(D,) origin of the float32 arithmetic, which loses precision far from zero."""
        return self.means.mean(axis=0)

    @cached_property
    def deviations(self) -> Array:
        """(C, D) standard deviations."""
        return np.sqrt(self.variances)

    @cached_property
    def coefficients(self) -> Array:
        """(C, 2D + 1): a row times `expand` of a frame is that component's log-likelihood."""
        means, variances = self.means - self.centre, self.variances.astype(np.float64)
        constants = np.log(np.maximum(self.weights, _MIN_WEIGHT)) - 0.5 * np.sum(
            np.log(2 * np.pi * variances) + means**2 / variances, axis=1
        )
        return np.column_stack([means / variances, -0.5 / variances, constants]).astype(np.float32)

    def expand(self, frames: Array) -> Array:
        """(T, 2D + 1) float32 rows [x, x², 1], where x is a frame less `centre`."""
        centred = np.asarray(frames - self.centre, np.float32)
        return np.concatenate([centred, centred**2, np.ones((len(frames), 1), np.float32)], axis=1)

    def uses_device(self, frames: Array) -> bool:
        """Whether these frames are enough to be scored on the device."""
        return pays_to_move(len(frames) * self.coefficients.size)

    def scored_chunks(self, frames: Array) -> Iterator[tuple[slice, DeviceArray, DeviceArray]]:
        """Runs of frames with their expansions and (t, C) log-likelihoods, where computed."""
        place, scores = (to_device, 2**25) if self.uses_device(frames) else (np.asarray, 2**17)
        coefficients = place(self.coefficients).T
        # Enough frames to keep the product efficient, and few enough to stay in a CPU's cache.
        for rows in chunks(len(frames), max(256, scores // len(self))):
            expanded = place(self.expand(frames[rows]))
            yield rows, expanded, expanded @ coefficients

    def component_log_likelihoods(self, frames: Array) -> Array:
        """(T, C) float32 log weight plus log density, for (T, D) frames."""
        place = to_device if self.uses_device(frames) else np.asarray
        return to_numpy(place(self.expand(frames)) @ place(self.coefficients).T)

    def log_likelihood(self, frames: Array) -> Array:
        """(T,) float32 log density of each of the (T, D) frames."""
        result = np.empty(len(frames), np.float32)
        for rows, _, scores in self.scored_chunks(frames):
            result[rows] = exponentiate(scores)[2]
        return result


def exponentiate(scores: DeviceArray) -> tuple[DeviceArray, DeviceArray, Array]:
    """From (T, C) log-likelihoods, which it overwrites: posteriors as a numerator (T, C) and a
    denominator (T, 1) on the device, and the frames' (T,) log-likelihoods."""
    xp = np if isinstance(scores, np.ndarray) else namespace()
    best = xp.max(scores, axis=1, keepdims=True)
    scores -= best
    xp.maximum(scores, xp.full_like(scores[:1], _LOG_FLOOR), out=scores)
    xp.exp(scores, out=scores)
    totals = scores @ xp.ones_like(scores[:1]).T
    return scores, totals, to_numpy(best + xp.log(totals))[:, 0]
