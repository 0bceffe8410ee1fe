"""Discriminative ability ranking (DAR): choosing the two-way partitions of the classes.

A partition's discriminative ability, DA, is its SVM's training accuracy divided by ‖w‖.

A least-squares SVM is linear in its labels, so one solve against the class indicators gives the
accuracy and norm of every partition. That screen picks a shortlist for true hinge-loss fits.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from spoken_lid.core.arrays import Array, chunks
from spoken_lid.core.storage import Stored
from spoken_lid.ensemble.partitions import (
    all_partitions,
    canonical,
    one_versus_rest,
)
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.ensemble.svm import TOLERANCE, solve_hinge, solve_least_squares
from spoken_lid.errors import ParameterError

MAX_ENUMERATED_CLASSES = 16
_MAX_SHORTLIST_FACTOR = 8
_COLUMNS_AT_ONCE = 512


@dataclass
class Ranking(Stored, tag="ranking"):
    partitions: Annotated[Array, "codes classes"]
    """Best first."""
    abilities: Annotated[Array, "codes"]
    """DA; NaN where it was not measured."""

    def top(self, size: int | None) -> "Ranking":
        return Ranking(self.partitions[:size], self.abilities[:size])


def rank_partitions(
    space: VectorSpace,
    labels: Array,
    *,
    size: int,
    c: float,
    method: str = "screen",
    tolerance: float = TOLERANCE,
) -> Ranking:
    """The ``size`` best partitions of the classes in ``labels``, (rows,) counted from 0.

    ``method`` is "exhaustive", "search", or "screen", which searches only where there are too many
    partitions to enumerate.
    """
    classes = int(labels.max()) + 1
    if method == "exhaustive":
        if classes > MAX_ENUMERATED_CLASSES:
            raise ParameterError(
                f"ensemble.ranking=exhaustive takes at most {MAX_ENUMERATED_CLASSES} classes, "
                f"not {classes}; use screen"
            )
        candidates = all_partitions(classes)
        return _best(
            Ranking(candidates, hinge_abilities(space, labels, candidates, c, tolerance)), size
        )
    screen, longest = _Screen(space, labels, c), _MAX_SHORTLIST_FACTOR * max(size, 32)
    if method == "search" or classes > MAX_ENUMERATED_CLASSES:
        screened = screen.search(longest)
    else:
        screened = screen.best_of(all_partitions(classes), longest)
    abilities, wanted = np.empty(0), size + max(size // 2, 32)
    while len(more := screened.partitions[len(abilities) : wanted]):
        abilities = np.append(abilities, hinge_abilities(space, labels, more, c, tolerance))
        best = _best(Ranking(screened.partitions, abilities), size)
        # The screen only estimates DA. Take the largest ratio of true to estimated DA so far, plus
        # a margin, and fit every partition that would make the list at that ratio.
        ratios = (abilities / screened.abilities[: len(abilities)])[len(abilities) // 2 :]
        upper_bounds = screened.abilities * (ratios.max() + ratios.std())
        wanted = int(np.sum(upper_bounds >= best.abilities[-1]))
    return best


def with_every_class(ranking: Ranking, space: VectorSpace, labels: Array, c: float) -> Ranking:
    """The ranking with any missing one-versus-rest partitions in its last places, if they fit.

    A side with few sessions gives a small ‖w‖. So groups of scarce classes can fill the whole list,
    and leave no SVM to tell the large classes apart.
    """
    size, classes = ranking.partitions.shape
    singles = np.unique(canonical(one_versus_rest(classes)), axis=0)
    matches = (ranking.partitions[:, None] == singles).all(axis=2)
    missing = singles[~matches.any(axis=0)]
    if size < len(singles):
        return ranking
    kept = np.argsort(~matches.any(axis=1), kind="stable")[: size - len(missing)]
    partitions = np.vstack([ranking.partitions[kept], missing])
    abilities = np.append(ranking.abilities[kept], hinge_abilities(space, labels, missing, c))
    return _best(Ranking(partitions, abilities), size)


def _best(ranking: Ranking, size: int) -> Ranking:
    order = np.argsort(-ranking.abilities, kind="stable")[:size]
    return Ranking(ranking.partitions[order], ranking.abilities[order])


def hinge_abilities(
    space: VectorSpace, labels: Array, partitions: Array, c: float, tolerance: float = TOLERANCE
) -> Array:
    """(Q,) DA of hinge-loss SVMs trained on these partitions."""
    abilities = np.empty(len(partitions))
    for part in chunks(len(partitions), _COLUMNS_AT_ONCE):
        signs = partitions[part].T[labels]
        duals = solve_hinge(space, signs, c=c, tolerance=tolerance)
        outputs = space.outputs(duals)
        squared_norms = np.einsum("nq,nq->q", duals, outputs - duals.sum(axis=0), dtype=float)
        accuracy = (signs * outputs > 0).sum(axis=0) / (signs != 0).sum(axis=0)
        abilities[part] = accuracy / np.sqrt(np.maximum(squared_norms, 1e-12))
    return abilities


class _Screen:
    """DA of least-squares SVMs, for any partition at the cost of a small product."""

    def __init__(self, space: VectorSpace, labels: Array, c: float) -> None:
        self.indicators = np.eye(labels.max() + 1, dtype=np.float32)[labels]
        self.labels = labels
        duals = solve_least_squares(space, self.indicators, ridge=1 / (2 * c))
        self.outputs = space.outputs(duals)
        self.products = duals.T.astype(float) @ (self.outputs - duals.sum(axis=0))

    def best_of(self, partitions: Array, count: int) -> Ranking:
        """The ``count`` best of these partitions, in order."""
        squared_norms = np.einsum("ql,ql->q", partitions @ self.products, partitions)
        bounds = 1 / np.sqrt(np.maximum(squared_norms, 1e-12))
        order = np.argsort(-bounds, kind="stable")
        abilities = np.zeros(len(order))
        # Accuracy is at most 1, so it is needed only while 1/‖w‖ could still make the list.
        for part in chunks(len(order), _COLUMNS_AT_ONCE):
            if np.count_nonzero(abilities > bounds[order[part.start]]) >= count:
                break
            sides = np.ascontiguousarray(partitions[order[part]].T, np.float32)
            accuracy = ((self.outputs @ sides) * sides[self.labels] > 0).mean(axis=0)
            abilities[part] = accuracy * bounds[order[part]]
        return _best(Ranking(partitions[order], abilities), count)

    def search(self, count: int) -> Ranking:
        """Move one class at a time across the best partitions so far, until none improves them."""
        moves = -one_versus_rest(len(self.products))
        # The eigenvectors split whole families of classes, which single moves might not reach.
        families = np.where(np.linalg.eigh(self.products)[1].T > 0, 1, -1).astype(np.int8)
        best, fresh = Ranking(moves[:0], np.empty(0)), np.concatenate([moves, families])
        seen: set[bytes] = set()
        while len(fresh):
            fresh = canonical(fresh[np.abs(fresh.sum(axis=1)) < fresh.shape[1]])
            unseen = {key: row for row in fresh if (key := row.tobytes()) not in seen}
            seen.update(unseen)
            best = self.best_of(np.vstack([best.partitions, *unseen.values()]), count)
            entered = best.partitions[[row.tobytes() in unseen for row in best.partitions]]
            fresh = (entered[:, None, :] * moves).reshape(-1, len(moves))
        return best
