"""Means over segments that may be weighted, once for each bootstrap resample."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spoken_lid.core.arrays import Array
from spoken_lid.errors import ParameterError

OUT_OF_SET = -1

Measure = Any  # a float, or an Array (resamples,) where weights were given


def checked(scores: ArrayLike, truth: ArrayLike) -> tuple[Array, Array]:
    """Scores (segments, languages) and truth (segments,) as arrays that agree."""
    matrix, labels = np.asarray(scores, dtype=np.float64), np.asarray(truth)
    if matrix.ndim != 2 or labels.shape != matrix.shape[:1]:
        raise ParameterError(
            "scores must be (segments, languages) and truth (segments,), "
            f"not {matrix.shape} and {labels.shape}"
        )
    if labels.size and (
        labels.dtype.kind not in "iu"
        or labels.min() < OUT_OF_SET
        or labels.max() >= matrix.shape[1]
    ):
        raise ParameterError("truth must hold column numbers of the scores, or -1 for out of set")
    if np.isnan(matrix).any():
        raise ParameterError("the scores hold NaN; give every segment a score for every language")
    return matrix, labels.astype(np.intp)


def target_mask(truth: Array, languages: int) -> Array:
    """(segments, languages), true where the column is the segment's own language."""
    return truth[:, None] == np.arange(languages)


def weight_rows(weights: Array | None, segments: int) -> Array:
    """(resamples, segments): the weights, or one row of ones."""
    return np.ones((1, segments)) if weights is None else weights


def measure(values: Array, weights: Array | None) -> Measure:
    """One value a resample, or a float where no weights were given."""
    return float(values[0]) if weights is None else values


def ratio(numerator: Array, denominator: Array) -> Array:
    """The quotient, quietly NaN for 0 / 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return numerator / denominator


def mean_where(values: Array, chosen: Array, rows: Array) -> Array:
    """(resamples,) weighted means of the chosen values."""
    return ratio(rows @ np.where(chosen, values, 0.0), rows @ chosen.astype(np.float64))


def mean_of_defined(values: Array) -> Array:
    """Means along the first axis that leave out NaN."""
    return ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))


def mean_over_languages(values: Array, truth: Array, rows: Array) -> Array:
    """(resamples,) means in which every language that has segments weighs the same."""
    members = [np.flatnonzero(truth == label) for label in np.unique(truth[truth != OUT_OF_SET])]
    means = [ratio(rows[:, own] @ values[own], rows[:, own].sum(axis=1)) for own in members]
    return mean_of_defined(np.reshape(means, (len(means), len(rows))))
