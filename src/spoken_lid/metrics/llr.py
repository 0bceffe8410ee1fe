"""From each language's log-likelihood to its detection log-likelihood ratio."""

import numpy as np
from numpy.typing import ArrayLike

from spoken_lid.core.arrays import Array, log_sum_exp
from spoken_lid.errors import ParameterError

# The priors of NIST's LRE07.
P_TARGET = 0.5
P_OUT_OF_SET = 0.2


def detection_llrs(log_likelihoods: ArrayLike, *, out_of_set: ArrayLike | None = None) -> Array:
    """Each language against the mean likelihood of the others, in nats; accept above 0.

    ``log_likelihoods`` has the shape (..., languages), and so has the result. Given
    ``out_of_set``, the log-likelihood (...) of "none of these", the ratios are open-set ones.
    """
    scores = np.asarray(log_likelihoods, dtype=np.float64)
    if scores.ndim == 0 or scores.shape[-1] < 2:
        raise ParameterError("a detection ratio needs the scores of two languages or more")
    rivals = _log_mean_of_others(scores)
    if out_of_set is not None:
        share = P_OUT_OF_SET / (1 - P_TARGET)
        unknown = np.asarray(out_of_set, dtype=np.float64)[..., None]
        rivals = np.logaddexp(rivals + np.log1p(-share), unknown + np.log(share))
    return scores - rivals


def out_of_set_log_likelihood(log_likelihoods: ArrayLike, probability: ArrayLike) -> Array:
    """The log-likelihood (...) of "none of these", from its probability under even odds."""
    scores = np.asarray(log_likelihoods, dtype=np.float64)
    limits = np.finfo(np.float64)
    chance = np.clip(np.asarray(probability, dtype=np.float64), limits.tiny, 1 - limits.epsneg)
    return np.log(chance) - np.log1p(-chance) + log_sum_exp(scores) - np.log(scores.shape[-1])


def _log_mean_of_others(scores: Array) -> Array:
    # Taking a term from the total is exact enough for all but the largest, which is summed anew.
    others = scores.shape[-1] - 1
    is_best = np.arange(others + 1) == scores.argmax(axis=-1)[..., None]
    best = scores.max(axis=-1, keepdims=True)
    rest = np.where(is_best, -np.inf, scores)
    second = np.maximum(rest.max(axis=-1, keepdims=True), np.finfo(np.float64).min)
    terms = np.exp(scores - best)
    with np.errstate(divide="ignore"):
        usual = best + np.log((terms.sum(axis=-1, keepdims=True) - terms) / others)
        for_best = second + np.log(np.exp(rest - second).sum(axis=-1, keepdims=True) / others)
    return np.where(is_best, for_best, usual)
