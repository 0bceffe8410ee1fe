"""Grouping language vectors, in memory that does not grow with their number."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.cluster import AgglomerativeClustering

from spoken_lid.core.arrays import Array, chunks
from spoken_lid.scoring.whitened_means import unit_rows

ReadVectors = Callable[[Array], Array]
"""Gives the (rows, dimensions) unit vectors with these indexes."""

SAMPLE = 1500
_SAME_LANGUAGE = 0.6


class Clusters(NamedTuple):
    labels: Array
    """(vectors,) from 0 for the largest group."""
    typicality: Array
    """(vectors,) cosines with the groups' centres."""


def cluster(read: ReadVectors, total: int, count: int | None = None) -> Clusters:
    """Divide ``total`` vectors into ``count`` groups, or into as many as they show.

    A sample is clustered, and the rest join the nearest group. A random sample misses rare
    languages, so it is clustered again together with the vectors that fitted worst.
    """
    sample = np.sort(np.random.default_rng(0).permutation(total)[:SAMPLE])
    labels, typicality = _extend(read, total, sample, count)
    if total > SAMPLE:
        rest = np.setdiff1d(np.arange(total), sample)
        sample = np.union1d(sample, rest[typicality[rest].argsort()[:SAMPLE]])
        labels, typicality = _extend(read, total, sample, count)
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
    """(vectors,) group numbers from 0."""
    if len(vectors) < 2:
        return np.zeros(len(vectors), int)
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, 0)
    profiles = unit_rows(cosines.clip(0))
    return AgglomerativeClustering(
        count,
        metric="precomputed",
        linkage="average",
        distance_threshold=None if count else 1 - _SAME_LANGUAGE,
    ).fit_predict(1 - profiles @ profiles.T)


def _members(labels: Array) -> Array:
    """(groups, vectors) ones and zeros."""
    return (labels == np.unique(labels)[:, None]).astype(np.float32)
