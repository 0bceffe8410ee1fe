"""The generalised linear discriminant sequence (GLDS) expansion of Campbell (2002)."""

from collections.abc import Sequence
from math import comb

import numpy as np

from spoken_lid.core.arrays import Array, chunks
from spoken_lid.core.cache import Record
from spoken_lid.vectorizers.centring import CentredVectorizer


def mean_monomials(frames: Array) -> Array:
    """The mean over (frames, values) of every monomial of degree 0 to 3, as float32.

    With a 1 put before each frame's values, these are the products x_i·x_j·x_k for i ≤ j ≤ k,
    ordered by j, then i, then k. Each j is one matrix product, so no frame is ever expanded.
    """
    width = frames.shape[1] + 1
    total = np.zeros(comb(width + 2, 3), np.float32)
    for rows in chunks(len(frames), 1024):
        values = np.ones((width, rows.stop - rows.start), np.float32)
        values[1:] = frames[rows].T
        sums = []
        for j in range(width):
            lower, upper = values[: j + 1], values[j:]
            if len(lower) < len(upper):
                sums.append(((lower * values[j]) @ upper.T).ravel())
            else:
                sums.append((lower @ (upper * values[j]).T).ravel())
        total += np.concatenate(sums)
    return total / len(frames)


class GldsVectors(CentredVectorizer, tag="glds_vectors"):
    def raw_vectors(self, records: Sequence[Record]) -> Array:
        return np.stack([record["moments"] for record in records])
