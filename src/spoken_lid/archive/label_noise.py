"""The probability that each label is right, from scores that did not learn from it.

A label g is right, or belongs to another of the corpus's languages, or is on speech in none of
them. With shares 1 − w − f, w and f of the corpus in the three cases, a recording x has

    p(x | g) = (1 − w − f) L_g  +  w mean_{k≠g} L_k  +  f odds mean_k L_k

where L_k is its likelihood in language k, and odds are those of its out-of-set probability. The
shares are fitted to the corpus, and Bayes' rule gives each recording's case.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from spoken_lid.core.arrays import Array

# As if 20 labels had been checked beforehand, and 19 were right. Without this, scores that say
# nothing would make every label doubtful.
_PRIOR_COUNTS = np.array([19, 0.5, 0.5])
_ROUNDS = 200
_TINY = 1e-12


class Posteriors(NamedTuple):
    """(recordings,) probabilities of the three cases, which add up to 1."""

    right: Array
    wrong: Array
    foreign: Array


def label_posteriors(
    log_likelihoods: Array, labels: Array, seconds: Array, out_of_set: Array
) -> Posteriors:
    """From (recordings, languages) held-out scores and, for each recording, the column of its
    label, its seconds of speech, and its out-of-set probability under even odds."""
    languages, rows = log_likelihoods.shape[1], np.arange(len(labels))
    sizes = np.bincount(labels, minlength=languages) + 1.0
    likelihoods = _recalibrated(log_likelihoods, labels, seconds, sizes)
    odds = out_of_set / (1 - out_of_set + _TINY)
    cases = np.column_stack(
        [likelihoods[rows, labels], _rivals(likelihoods, sizes)[rows, labels], odds / languages]
    )
    shares = _PRIOR_COUNTS
    for _ in range(_ROUNDS):  # expectation-maximisation
        posteriors = cases * shares / (cases @ shares)[:, None]
        shares = posteriors.sum(axis=0) + _PRIOR_COUNTS
    return Posteriors(*posteriors.T)


def _rivals(likelihoods: Array, sizes: Array) -> Array:
    """For each language, the mean likelihood of the others, weighted by their ``sizes``."""
    others = (1 - np.eye(len(sizes))) * sizes[:, None]
    return likelihoods @ (others / others.sum(axis=0))


def _recalibrated(log_likelihoods: Array, labels: Array, seconds: Array, sizes: Array) -> Array:
    """Likelihoods of the true languages, which add up to 1 for each recording.

    The scores' calibration learnt from the wrong labels too, so it is less sure than it should be,
    above all of long recordings. They are scaled by a power of the seconds, fitted with the noise.
    """
    length = np.log(seconds)[:, None] - np.log(seconds).mean()

    def scaled(point: Array) -> Array:
        return softmax(np.exp(point[0] + point[1] * length) * log_likelihoods, axis=1)

    def loss(point: Array) -> float:
        likelihoods, wrong = scaled(point), expit(point[2])
        joint = sizes * ((1 - wrong) * likelihoods + wrong * _rivals(likelihoods, sizes))
        return -np.log(joint[np.arange(len(labels)), labels] / joint.sum(axis=1) + _TINY).mean()

    return scaled(minimize(loss, [0.0, 0.0, -3.0], bounds=[(-1, 1.5), (0, 0.5), (-9, 0)]).x)
