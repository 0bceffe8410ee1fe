"""Measures of decisions and of probabilities: accuracy, Cavg, Cllr and calibration error."""

import numpy as np
from numpy.typing import ArrayLike

from spoken_lid.core.arrays import Array, log_softmax
from spoken_lid.metrics.llr import P_OUT_OF_SET, P_TARGET
from spoken_lid.metrics.weights import (
    OUT_OF_SET,
    Measure,
    checked,
    mean_over_languages,
    mean_where,
    measure,
    ratio,
    target_mask,
    weight_rows,
)

CALIBRATION_BINS = 15


def top_decisions(scores: ArrayLike) -> Array:
    """(segments, languages), true for the best language. A tie for first place accepts none."""
    matrix = np.asarray(scores)
    best = matrix == matrix.max(axis=-1, keepdims=True)
    return best & (best.sum(axis=-1, keepdims=True) == 1)


def top_choice(log_likelihoods: ArrayLike, truth: ArrayLike) -> tuple[Array, Array]:
    """For each segment, the best language's posterior probability and whether it is right."""
    scores, labels = checked(log_likelihoods, truth)
    return np.exp(log_softmax(scores).max(axis=1)), _is_right(scores, labels)


def accuracy(scores: ArrayLike, truth: ArrayLike, *, weights: Array | None = None) -> Measure:
    """The share of in-set segments whose own language alone scores highest."""
    matrix, labels = checked(scores, truth)
    right = _is_right(matrix, labels)
    rows = weight_rows(weights, len(labels))
    return measure(mean_where(right, labels != OUT_OF_SET, rows), weights)


def cavg(
    llrs: ArrayLike, truth: ArrayLike, *, open_set: bool = False, weights: Array | None = None
) -> Measure:
    """NIST's average detection cost, for detectors that accept above 0.

    ``llrs`` may also be decisions: ``cavg(top_decisions(scores), truth)`` is the top-1 Cavg.
    Misses and false alarms are averaged over the languages that have segments, and the detector
    of a language without any still pays for its false alarms.
    """
    matrix, labels = checked(llrs, truth)
    return _average_cost(matrix <= 0, matrix > 0, labels, open_set, weights)


def average_cllr(
    llrs: ArrayLike, truth: ArrayLike, *, open_set: bool = False, weights: Array | None = None
) -> Measure:
    """LRE07's average Cllr in bits: Cavg with logarithmic costs in place of counted errors."""
    matrix, labels = checked(llrs, truth)
    return _average_cost(_bits(matrix), _bits(-matrix), labels, open_set, weights)


def binary_cllr(target_llrs: ArrayLike, nontarget_llrs: ArrayLike) -> float:
    """The cost in bits of log-likelihood ratios; 1 where they carry no information."""
    costs = _bits(np.asarray(target_llrs)), _bits(-np.asarray(nontarget_llrs))
    return float(sum(ratio(cost.sum(), np.asarray(cost.size)) for cost in costs) / 2)


def multiclass_cllr(
    log_likelihoods: ArrayLike, truth: ArrayLike, *, weights: Array | None = None
) -> Measure:
    """The cross-entropy in bits, with every language weighing the same."""
    scores, labels = checked(log_likelihoods, truth)
    bits = -log_softmax(scores)[np.arange(len(labels)), labels] / np.log(2)
    return measure(mean_over_languages(bits, labels, weight_rows(weights, len(labels))), weights)


def reliability(
    log_likelihoods: ArrayLike, truth: ArrayLike, *, bins: int = CALIBRATION_BINS
) -> tuple[Array, Array, Array]:
    """Mean confidence, accuracy and number of segments in each equal-width bin, each (bins,)."""
    confidence, right, members = _confidence_bins(log_likelihoods, truth, bins)
    counts = members.sum(axis=0)
    return ratio(confidence @ members, counts), ratio(right @ members, counts), counts


def expected_calibration_error(
    log_likelihoods: ArrayLike,
    truth: ArrayLike,
    *,
    bins: int = CALIBRATION_BINS,
    weights: Array | None = None,
) -> Measure:
    """The mean gap between the best language's probability and how often it is right."""
    confidence, right, members = _confidence_bins(log_likelihoods, truth, bins)
    rows = weight_rows(weights, len(right))
    gaps = np.abs(rows @ (members * (right - confidence)[:, None])).sum(axis=1)
    return measure(ratio(gaps, rows @ members.sum(axis=1)), weights)


def _is_right(scores: Array, truth: Array) -> Array:
    return top_decisions(scores)[np.arange(len(truth)), truth] & (truth != OUT_OF_SET)


def _confidence_bins(
    log_likelihoods: ArrayLike, truth: ArrayLike, bins: int
) -> tuple[Array, Array, Array]:
    confidence, right = top_choice(log_likelihoods, truth)
    index = np.clip(np.ceil(confidence * bins) - 1, 0, bins - 1)
    members = target_mask(index, bins) & (np.asarray(truth) != OUT_OF_SET)[:, None]
    return confidence, right, members.astype(np.float64)


def _bits(llrs: Array) -> Array:
    return np.logaddexp(0, -llrs) / np.log(2)


def _average_cost(
    if_target: Array, if_not: Array, truth: Array, open_set: bool, weights: Array | None
) -> Measure:
    languages = if_target.shape[1]
    rows = weight_rows(weights, len(truth))
    p_non = (1 - P_TARGET - P_OUT_OF_SET * open_set) / (languages - 1)
    costs = np.where(target_mask(truth, languages), P_TARGET * if_target, p_non * if_not)
    total = mean_over_languages(costs.sum(axis=1), truth, rows)
    if open_set:
        total += P_OUT_OF_SET * mean_where(if_not.mean(axis=1), truth == OUT_OF_SET, rows)
    return measure(total, weights)
