"""How features change over time. The first and last frames repeat beyond the edges."""

import numpy as np

from spoken_lid.core.arrays import Array


def neighbours(features: Array, offsets: Array) -> Array:
    """(frames, offsets, values): for each frame, the frames at these distances from it."""
    rows = np.arange(len(features))[:, None] + offsets
    return features.take(rows, axis=0, mode="clip")


def deltas(features: Array, *, width: int = 2) -> Array:
    """The regression slope over ``width`` frames on each side, in the shape of ``features``."""
    offsets = np.arange(-width, width + 1)
    weights = (offsets / (offsets @ offsets)).astype(features.dtype)
    return weights @ neighbours(features, offsets)


def shifted_deltas(cepstra: Array, *, n: int, d: int, p: int, k: int) -> Array:
    """(frames, k·n) SDC: block i of frame t is c(t + ip + d) − c(t + ip − d), first n cepstra."""
    times = np.arange(len(cepstra) + (k - 1) * p)
    kept = np.ascontiguousarray(cepstra[:, :n])
    change = kept.take(times + d, axis=0, mode="clip") - kept.take(times - d, axis=0, mode="clip")
    rows = np.arange(len(cepstra))[:, None] + p * np.arange(k)
    return change.take(rows, axis=0).reshape(len(cepstra), k * n)
