"""Measures that depend only on the order of the scores: DET points, EER and minimum Cllr."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from spoken_lid.core.arrays import Array
from spoken_lid.errors import ParameterError
from spoken_lid.metrics.costs import binary_cllr
from spoken_lid.metrics.weights import (
    OUT_OF_SET,
    Measure,
    checked,
    mean_of_defined,
    measure,
    ratio,
    target_mask,
    weight_rows,
)

Method = Literal["rocch", "interpolated"]


def split_trials(llrs: ArrayLike, truth: ArrayLike) -> tuple[Array, Array]:
    """The target and the non-target scores of the in-set segments, each pooled in one vector."""
    matrix, labels = checked(llrs, truth)
    is_target, is_nontarget = _trial_masks(labels, matrix.shape[1])
    return matrix[is_target], matrix[is_nontarget]


def det_points(target_scores: ArrayLike, nontarget_scores: ArrayLike) -> tuple[Array, Array]:
    """False-alarm and miss rates at each corner of the ROC, from (1, 0) to (0, 1)."""
    scores, is_target = _joined(target_scores, nontarget_scores)
    false_alarms, misses = _roc(scores, is_target, ~is_target, np.ones((1, len(scores))))
    return false_alarms[0], misses[0]


def equal_error_rate(
    target_scores: ArrayLike,
    nontarget_scores: ArrayLike,
    *,
    method: Method = "rocch",
    weights: Array | None = None,
) -> Measure:
    """Where misses equal false alarms, on the ROC's convex hull or on the ROC itself.

    ``weights`` has a column for each target score, then one for each non-target score.
    """
    scores, is_target = _joined(target_scores, nontarget_scores)
    rows = weight_rows(weights, len(scores))
    return measure(_eer(scores, is_target, ~is_target, rows, method), weights)


def pooled_eer(
    llrs: ArrayLike, truth: ArrayLike, *, method: Method = "rocch", weights: Array | None = None
) -> Measure:
    """The EER of all detectors' in-set trials under one threshold."""
    matrix, labels = checked(llrs, truth)
    rows = weight_rows(weights, len(labels))
    return measure(_eer(matrix, *_trial_masks(labels, matrix.shape[1]), rows, method), weights)


def average_eer(
    llrs: ArrayLike, truth: ArrayLike, *, method: Method = "rocch", weights: Array | None = None
) -> Measure:
    """The mean of the detectors' own EERs, over the languages that have segments."""
    matrix, labels = checked(llrs, truth)
    rows = weight_rows(weights, len(labels))
    is_target, is_nontarget = _trial_masks(labels, matrix.shape[1])
    rates = [
        _eer(matrix[:, [column]], is_target[:, [column]], is_nontarget[:, [column]], rows, method)
        for column in range(matrix.shape[1])
    ]
    return measure(mean_of_defined(np.array(rates)), weights)


def min_cllr(target_scores: ArrayLike, nontarget_scores: ArrayLike) -> float:
    """Binary Cllr in bits after the best monotonic mapping of the scores."""
    from scipy.optimize import isotonic_regression

    scores, is_target = (column[:, 0] for column in _joined(target_scores, nontarget_scores))
    if is_target.all() or not is_target.any():
        return float("nan")
    _, level, counts = np.unique(scores, return_inverse=True, return_counts=True)
    posterior = isotonic_regression(np.bincount(level, is_target) / counts, weights=counts).x
    with np.errstate(divide="ignore"):
        log_odds = (np.log(posterior) - np.log1p(-posterior))[level]
    llrs = log_odds - np.log(is_target.sum() / (~is_target).sum())
    return binary_cllr(llrs[is_target], llrs[~is_target])


def _trial_masks(truth: Array, languages: int) -> tuple[Array, Array]:
    is_target = target_mask(truth, languages)
    return is_target, ~is_target & (truth != OUT_OF_SET)[:, None]


def _joined(target_scores: ArrayLike, nontarget_scores: ArrayLike) -> tuple[Array, Array]:
    """Both kinds of score as one detector's column, and which of them are targets."""
    targets = np.ravel(target_scores)
    scores = np.concatenate([targets, np.ravel(nontarget_scores)])[:, None]
    if np.isnan(scores).any():
        raise ParameterError("the scores hold NaN; give every trial a score")
    return scores, np.arange(len(scores))[:, None] < len(targets)


def _roc(scores: Array, is_target: Array, is_nontarget: Array, rows: Array) -> tuple[Array, Array]:
    """Rates (resamples, points) for thresholds just below and just above each target score."""
    levels = np.unique(scores[is_target])

    def share_rejected(chosen: Array) -> Array:
        values, segments = scores[chosen], np.nonzero(chosen)[0]
        # Odd slots hold the scores that tie with a level, even ones those between two levels.
        slots = np.searchsorted(levels, values, "left") + np.searchsorted(levels, values, "right")
        mass = np.zeros((len(rows), 2 * len(levels) + 2))
        for totals, row in zip(mass, rows, strict=True):
            totals[1:] = np.bincount(slots, row[segments], minlength=len(totals) - 1)
        np.cumsum(mass, axis=1, out=mass)
        return ratio(mass, mass[:, -1:])

    return 1 - share_rejected(is_nontarget), share_rejected(is_target)


def _eer(scores: Array, is_target: Array, is_nontarget: Array, rows: Array, method: str) -> Array:
    if method not in ("rocch", "interpolated"):
        raise ParameterError(f"method must be rocch or interpolated, not {method!r}")
    false_alarms, misses = _roc(scores, is_target, is_nontarget, rows)
    if method == "rocch":
        # A threshold just above a target score is never a corner of the hull.
        left, right = _hull_edge(false_alarms[:, 1::2], misses[:, 1::2])
    else:
        after = np.argmax(misses >= false_alarms, axis=1)
        left, right = (_points(false_alarms, misses, index) for index in (after, after - 1))
    above, below = left[1] - left[0], right[0] - right[1]
    rates = left[0] + (right[0] - left[0]) * ratio(above, above + below)
    return np.where(np.isnan(false_alarms[:, 0] + misses[:, 0]), np.nan, rates)


def _points(false_alarms: Array, misses: Array, index: Array) -> Array:
    each = np.arange(len(index))
    return np.array([false_alarms[each, index], misses[each, index]])


def _hull_edge(false_alarms: Array, misses: Array) -> tuple[Array, Array]:
    """The ends, each (2, resamples), of the hull's edge that crosses the diagonal.

    This is quickhull that follows one branch: the point farthest below the present edge replaces
    the end on its own side of the diagonal.
    """
    left, right = (np.tile(end, (len(misses), 1)).T for end in ([0.0, 1.0], [1.0, 0.0]))
    while True:
        normal = np.array([left[1] - right[1], right[0] - left[0]])
        heights = normal[0][:, None] * false_alarms + normal[1][:, None] * misses
        lowest = _points(false_alarms, misses, heights.argmin(axis=1))
        moves = (normal * (left - lowest)).sum(axis=0) > 1e-15
        if not moves.any():
            return left, right
        on_left = lowest[1] >= lowest[0]
        left = np.where(moves & on_left, lowest, left)
        right = np.where(moves & ~on_left, lowest, right)
