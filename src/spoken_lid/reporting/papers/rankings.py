"""Tests of paper A's two findings about rankings of partitions, by rule and not by bootstrap.

A ranking is an array (partitions, classes) of +1 and -1, best first. Family k holds the
partitions with k classes on their smaller side.
"""

from itertools import accumulate, pairwise
from math import comb

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.reporting.bootstrap import NOISE
from spoken_lid.reporting.papers.findings import FAILED, HELD, Outcome

RULES = (
    "The order of the families held where each of them fills at least 80% of the ranks that the "
    "paper gives it, failed where one fills under half, and is within the noise otherwise.",
    "An overlap peaks at a boundary where it is above chance, no lower than halfway through the "
    "family before, and higher than halfway through the next. The finding held where every "
    "boundary peaks, failed where none does, and is within the noise otherwise.",
)

_FAMILIES = ("one", "two", "three")


def family_ends(classes: int) -> list[int]:
    """The rank at which each family would be complete: 15, 120, 575, ... for 15 classes."""
    sizes = (comb(classes, k) // (1 + (2 * k == classes)) for k in range(1, classes // 2 + 1))
    return list(accumulate(sizes))


def overlap(first: Array, second: Array) -> Array:
    """For M = 1, 2, ..., the share of the top M partitions that two rankings have in common."""
    depth = min(len(first), len(second))
    ranks = {key: rank for rank, key in enumerate(_keys(second[:depth]))}
    in_both_from = [
        max(rank, ranks.get(key, depth)) for rank, key in enumerate(_keys(first[:depth]))
    ]
    return np.bincount(in_both_from, minlength=depth)[:depth].cumsum() / np.arange(1, depth + 1)


def family_order(test: str, ranking: Array) -> Outcome:
    """Do the one-, two- and three-versus-rest partitions come first, in that order?"""
    ends = family_ends(ranking.shape[1])
    family = np.minimum((ranking > 0).sum(axis=1), (ranking < 0).sum(axis=1))
    # The last family takes whatever ranks are left, which proves nothing.
    blocks = [block for block in pairwise([0, *ends[:-1][:3]]) if block[1] <= len(ranking)]
    if not blocks:
        return Outcome(test, evidence="needs four classes or more")
    shares = [np.mean(family[start:end] == k) for k, (start, end) in enumerate(blocks, 1)]
    evidence = "; ".join(
        f"ranks {start + 1}–{end}: {share:.0%} {name}-versus-rest"
        for (start, end), share, name in zip(blocks, shares, _FAMILIES, strict=False)
    )
    verdict = HELD if min(shares) >= 0.8 else FAILED if min(shares) < 0.5 else NOISE
    return Outcome(test, verdict, evidence)


def overlap_peaks(test: str, first: Array, second: Array) -> Outcome:
    """Does the overlap of two rankings peak where each family is complete?"""
    shares, ends = overlap(first, second), family_ends(first.shape[1])
    peaks, evidence = [], []
    for start, end, following in zip([0, *ends], ends[:3], ends[1:], strict=False):
        if end >= len(shares):
            break
        halfway = np.array([(start + end) // 2, min((end + following) // 2, len(shares))])
        before, after = shares[halfway - 1]
        # Rankings that agree fully up to the boundary cannot rise any further towards it.
        peaks.append(shares[end - 1] >= before and shares[end - 1] > max(after, end / ends[-1]))
        evidence.append(f"M = {end}: {shares[end - 1]:.0%}, {'a' if peaks[-1] else 'no'} peak")
    if not peaks:
        return Outcome(test, evidence="needs four classes or more")
    return Outcome(
        test, HELD if all(peaks) else NOISE if any(peaks) else FAILED, "; ".join(evidence)
    )


def _keys(ranking: Array) -> list[bytes]:
    # A partition is the same with its sides swapped.
    return [sides.tobytes() for sides in ranking == ranking[:, :1]]
