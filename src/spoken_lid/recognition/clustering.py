"""Grouping language vectors, in memory that does not grow with their number."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array
from sklearn.cluster import AgglomerativeClustering

from spoken_lid.core.arrays import Array, chunks
from spoken_lid.scoring.whitened_means import unit_rows

ReadVectors = Callable[[Array], Array]
"""Gives the (rows, dimensions) unit vectors with these indexes."""

SAMPLE = 1000
_WIDENINGS = 3
_MOST_GROUPS = 200
_COUNTS_TRIED = 24
_ROUNDS = 3
_COPY_COSINE = 0.98
# These were chosen on twelve languages that the model was built without.
_NEIGHBOURS = 8
_LEAST_GAP = 0.02
_CHANCE = 0.5  # the scatter that a group explains if it is only chosen to fit the noise
_VOICE_SHARE = 0.15  # of the cosines within a group


class Clusters(NamedTuple):
    labels: Array
    """(vectors,) from 0 for the largest group."""
    typicality: Array
    """(vectors,) cosines with the groups' centres."""


def cluster(read: ReadVectors, total: int, count: int | None = None) -> Clusters:
    """Divide ``total`` vectors into ``count`` groups, or into as many as they show.

    A sample is clustered, and the rest join the nearest group. A random sample misses rare
    languages, so it is widened with the vectors that fitted worst, to twice its size in all.
    """
    sample = np.sort(np.random.default_rng(0).permutation(total)[:SAMPLE])
    labels, typicality = _extend(read, total, sample, count)
    for _ in range(_WIDENINGS):
        if len(rest := np.setdiff1d(np.arange(total), sample)):
            worst = rest[typicality[rest].argsort()[: SAMPLE // _WIDENINGS]]
            labels, typicality = _extend(read, total, sample := np.union1d(sample, worst), count)
    ranks = (-np.bincount(labels)).argsort(kind="stable").argsort()
    return Clusters(ranks[labels], typicality)


def _extend(read: ReadVectors, total: int, sample: Array, count: int | None) -> Clusters:
    vectors = read(sample)
    own = partition(vectors, count)
    centres = unit_rows(_members(own) @ vectors)
    labels, typicality = np.full(total, -1), np.empty(total)
    labels[sample] = own
    for part in chunks(total, SAMPLE):
        cosines = read(np.arange(total)[part]) @ centres.T
        labels[part] = np.where(labels[part] < 0, cosines.argmax(axis=1), labels[part])
        typicality[part] = cosines[np.arange(len(cosines)), labels[part]]
    return Clusters(labels, typicality)


def partition(vectors: Array, count: int | None = None) -> Array:
    """(vectors,) group numbers from 0, by spectral clustering."""
    cosines = vectors @ vectors.T
    # Copies of one recording would pass for a language of their own.
    kept, copies = np.unique((cosines > _COPY_COSINE).argmax(axis=1), return_inverse=True)
    if len(kept) < (count or 0):
        kept = copies = np.arange(len(vectors))
    cosines = cosines[np.ix_(kept, kept)]
    np.fill_diagonal(cosines, 0)
    most = count or min(len(kept) // 2, _MOST_GROUPS)
    if most < 2:
        return np.zeros(len(vectors), int)
    places = _spectral_places(cosines, most)

    def divide(parts: int) -> Array:
        labels = AgglomerativeClustering(parts).fit_predict(unit_rows(places[:, :parts]))
        settled = _settle(cosines, labels)
        return labels if count and settled.max() + 1 < count else settled

    def worth(labels: Array) -> float:
        """What k-means maximises, less what each group would gain by chance."""
        sizes, sums = _totals(cosines, labels)
        return (sums.diagonal() / sizes - _CHANCE).sum()

    if count:
        return divide(count)[copies]
    counts = np.unique(np.geomspace(2, most, _COUNTS_TRIED).round().astype(int)).tolist()
    return max((_join_alike(cosines, divide(each)) for each in counts), key=worth)[copies]


def _spectral_places(cosines: Array, count: int) -> Array:
    """(vectors, count) leading eigenvectors of a graph that joins mutual near neighbours.

    Its weights follow ranks and not cosines, which are lower for short clips and strange languages.
    """
    ranks = (-cosines).argsort(axis=1).argsort(axis=1).astype(np.float32)
    weights = np.exp(-(ranks + ranks.T).clip(max=40 * _NEIGHBOURS) / (2 * _NEIGHBOURS))
    np.fill_diagonal(weights, 0)
    scales = weights.sum(axis=1) ** -0.5
    last = len(weights) - count, len(weights) - 1
    return eigh(weights * scales * scales[:, None], subset_by_index=last)[1][:, ::-1]


def _settle(cosines: Array, labels: Array) -> Array:
    """Move each vector to the group whose other members' centre is nearest, a few times over."""
    for _ in range(_ROUNDS):
        members = _members(labels)
        sums, own = members @ cosines, members.toarray()
        squares = (own * (sums + 1)).sum(axis=1, keepdims=True) - own * (2 * sums + 1)
        moved = (sums / np.sqrt(squares.clip(1e-6))).argmax(axis=0)
        if (moved == labels).all():
            break
        labels = np.unique(moved, return_inverse=True)[1]
    return labels


def _join_alike(cosines: Array, labels: Array) -> Array:
    """Join groups until every two are further apart than voices and chance would put them.

    The gap is the squared distance between their means. It is taken from the cosines between
    different vectors, so each one's noise does not add to it, and neither does what all share.
    """
    while labels.max():
        sizes, sums = _totals(cosines, labels)
        means = sums / (np.outer(sizes, sizes) - np.diag(sizes)).clip(1)
        own = (1 - _VOICE_SHARE) * means.diagonal() - _CHANCE / sizes
        gaps = own + own[:, None] - 2 * means
        np.fill_diagonal(gaps, np.inf)
        if gaps.min() > _LEAST_GAP:
            break
        # A pair that are each other's nearest can be joined whatever becomes of the rest.
        nearest, numbers = gaps.argmin(axis=1), np.arange(len(sizes))
        joins = (nearest[nearest] == numbers) & (gaps.min(axis=1) <= _LEAST_GAP)
        joined = np.where(joins, np.minimum(nearest, numbers), numbers)
        labels = _settle(cosines, np.unique(joined, return_inverse=True)[1][labels])
    return labels


def _totals(cosines: Array, labels: Array) -> tuple[Array, Array]:
    """(groups,) sizes, and (groups, groups) sums of cosines."""
    members = _members(labels)
    return np.bincount(labels), members @ (members @ cosines).T


def _members(labels: Array) -> csr_array:
    """(groups, vectors) ones and zeros."""
    return csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
