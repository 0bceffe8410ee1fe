"""Partitions of the classes, as (Q, classes) int8: +1 and −1 for the sides, 0 for left out."""

from itertools import combinations

import numpy as np

from spoken_lid.core.arrays import Array


def one_versus_rest(classes: int) -> Array:
    return 2 * np.eye(classes, dtype=np.int8) - 1


def one_versus_one(classes: int) -> Array:
    unit = np.eye(classes, dtype=np.int8)
    return np.array([unit[a] - unit[b] for a, b in combinations(range(classes), 2)])


def all_partitions(classes: int) -> Array:
    """Every split of the classes into two non-empty sides."""
    bits = np.arange(1, 2 ** (classes - 1))[:, None] >> np.arange(classes) & 1
    return canonical((2 * bits - 1).astype(np.int8))


def canonical(partitions: Array) -> Array:
    """Two-way splits with the smaller side positive (on a tie, the side of the first class)."""
    balance = partitions.sum(axis=1)
    flipped = (balance > 0) | ((balance == 0) & (partitions[:, 0] < 0))
    return np.where(flipped[:, None], -partitions, partitions)
