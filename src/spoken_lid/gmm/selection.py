"""Each frame's best components: exactly, or several times faster by Gaussian preselection.

Preselection groups similar components and scores a frame against one Gaussian a group. Only the
groups whose posterior is high enough are opened. Each group then scores all the frames that
opened it in one matrix product.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from numba import njit

from spoken_lid.core.arrays import Array, chunks, namespace, to_numpy
from spoken_lid.core.storage import Stored
from spoken_lid.gmm.accumulator import Accumulator
from spoken_lid.gmm.mixture import Mixture, exponentiate

MAX_EXACT_COMPONENTS = 1024
"""Up to this size, preselection saves too little to be worth its errors."""
_CALIBRATION_FRAMES = 2000
_CHUNK_FRAMES = 4096
_EM_COMPONENTS = 6
_GROUP_SCALE = 0.2  # one Gaussian is too sure of itself to speak for a group


@dataclass(eq=False)
class Selector(Stored, tag="selector"):
    """A mixture, and the means of searching it. With no ``groups`` the search is exact."""

    mixture: Mixture
    groups: Annotated[Array, "components"] | None = None
    """The group of each component."""
    beam: float = 0.0
    """A group is opened if its softened posterior is at least exp(-beam)."""

    @classmethod
    def fit(cls, mixture: Mixture, frames: Array, *, agreement: float) -> "Selector":
        """Set the beam so that the best component is found for this share of typical frames.

        A frame's likeliest group is always opened, so a low ``agreement`` may be exceeded.
        """
        if agreement >= 1 or len(mixture) <= MAX_EXACT_COMPONENTS:
            return cls(mixture)
        frames = frames[:: max(1, len(frames) // _CALIBRATION_FRAMES)]
        groups = _cluster(mixture, round(3 * len(mixture) ** 0.5))
        needed = groups[cls(mixture).best(frames, 1)[0][:, 0]]
        surprises = _surprises(pool(mixture, groups), frames)[needed, np.arange(len(frames))]
        return cls(mixture, groups, float(np.quantile(surprises, agreement)))

    def best(self, frames: Array, n: int) -> tuple[Array, Array]:
        """(T, n) components, best first, and their log-likelihoods, for (T, D) frames.

        Where preselection offers fewer than ``n``, the rest have a log-likelihood of -inf.
        """
        shape = (len(frames), min(n, len(self.mixture)))
        components, scores = np.zeros(shape, np.int32), np.full(shape, -np.inf, np.float32)
        if self._preselects(frames):
            for rows in chunks(len(frames), _CHUNK_FRAMES):
                self._search_groups(frames[rows], components[rows], scores[rows])
            return components, scores
        everyone = np.arange(len(self.mixture))
        for rows, _, block in self.mixture.scored_chunks(frames):
            if isinstance(block, np.ndarray):
                _keep_best(block, np.arange(rows.start, rows.stop), everyone, components, scores)
            else:
                order = namespace().argsort(-block, axis=1)[:, : shape[1]]
                components[rows] = to_numpy(order)
                scores[rows] = to_numpy(namespace().take_along_axis(block, order, axis=1))
        return components, scores

    def accumulate(self, frames: Array) -> Accumulator:
        """The E step on (T, D) frames. Under preselection, posteriors are sparse."""
        statistics = Accumulator.zeros(len(self.mixture), self.mixture.dimensions)
        if not self._preselects(frames):
            statistics.add(frames, self.mixture)
            return statistics
        components, scores = self.best(frames, _EM_COMPONENTS)
        likelihoods, totals, log_likelihoods = exponentiate(scores)
        statistics.add_sparse(frames, components, likelihoods / totals)
        statistics.log_likelihood = float(log_likelihoods.sum(dtype=np.float64))
        return statistics

    def _preselects(self, frames: Array) -> bool:
        """A GPU does one large product faster than many small ones."""
        return self.groups is not None and not self.mixture.uses_device(frames)

    @cached_property
    def _index(self) -> tuple[Mixture, list[tuple[Array, Array]]]:
        """A Gaussian for each group; and each group's members with their coefficients."""
        assert self.groups is not None
        coarse = pool(self.mixture, self.groups)
        members = [np.flatnonzero(self.groups == group) for group in range(len(coarse))]
        return coarse, [(each, self.mixture.coefficients[each].T.copy()) for each in members]

    def _search_groups(self, frames: Array, components: Array, scores: Array) -> None:
        coarse, groups = self._index
        surprises = _surprises(coarse, frames)
        opened = surprises <= np.maximum(surprises.min(axis=0), self.beam)
        expanded = self.mixture.expand(frames)
        for (members, coefficients), mask in zip(groups, opened, strict=True):
            (rows,) = mask.nonzero()
            if len(rows):
                block = expanded.take(rows, axis=0) @ coefficients
                _keep_best(block, rows, members, components, scores)


def pool(mixture: Mixture, groups: Array) -> Mixture:
    """One Gaussian for each of the (C,) groups, with the weight and moments of its members."""
    pooled = Accumulator.zeros(int(groups.max()) + 1, mixture.dimensions)
    # A component that has lost all its weight must still say where its group is.
    weights = np.maximum(mixture.weights.astype(np.float64), 1e-9)[:, None]
    means = mixture.means.astype(np.float64)
    np.add.at(pooled.counts, groups, weights[:, 0])
    np.add.at(pooled.first, groups, weights * means)
    np.add.at(pooled.second, groups, weights * (means**2 + mixture.variances))
    return pooled.update(variance_floor=0, min_occupancy=0)


def _surprises(groups: Mixture, frames: Array) -> Array:
    """(groups, T) minus the log of each group's softened posterior."""
    scores = groups.coefficients @ (_GROUP_SCALE * groups.expand(frames)).T
    scores -= scores.max(axis=0)
    return np.subtract(np.log(np.exp(scores).sum(axis=0)), scores, out=scores)


def _cluster(mixture: Mixture, n_groups: int) -> Array:
    """(C,) groups from k-means under the KL divergence of a component from its group."""
    centres = mixture[np.linspace(0, len(mixture) - 1, n_groups).astype(int)]
    typical = np.tile(mixture.variances.mean(axis=0), (n_groups, 1))
    for iteration in range(6):
        # With their own variances from the start, a few broad centres would take every component.
        variances = typical[: len(centres)] if iteration < 3 else centres.variances
        even = Mixture(np.ones(len(centres)), centres.means, variances)
        moments = even.expand(mixture.means)
        moments[:, mixture.dimensions : -1] += mixture.variances
        nearest = (moments @ even.coefficients.T).argmax(axis=1)
        groups = np.unique(nearest, return_inverse=True)[1]
        centres = pool(mixture, groups)
    return groups.astype(np.int32)


@njit(cache=True, nogil=True)
def _keep_best(block: Array, rows: Array, members: Array, components: Array, scores: Array) -> None:
    """Merge the (rows, members) log-likelihoods in ``block`` into those rows' sorted lists."""
    last = scores.shape[1] - 1
    for i, row in enumerate(rows):
        worst = scores[row, last]
        any_better = False
        for j in range(len(members)):  # this loop vectorises, and usually spares the next
            any_better |= block[i, j] > worst
        for j in range(len(members) if any_better else 0):
            score = block[i, j]
            if score > worst:
                place = last
                while place > 0 and scores[row, place - 1] < score:
                    scores[row, place] = scores[row, place - 1]
                    components[row, place] = components[row, place - 1]
                    place -= 1
                scores[row, place], components[row, place] = score, members[j]
                worst = scores[row, last]
