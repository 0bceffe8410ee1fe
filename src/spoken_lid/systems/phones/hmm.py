"""One GMM-HMM phone recognizer, and its training by Viterbi re-estimation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from spoken_lid.core.arrays import Array, log_softmax
from spoken_lid.core.storage import Stored
from spoken_lid.gmm import Accumulator, Mixture
from spoken_lid.systems.phones.decoder import STATES, align_segments, decode_loop, force_align

_PIECE_FRAMES = 9
_PIECES_PER_UNIT = 8
_FRAMES_PER_GAUSSIAN = 20
_VARIANCE_FLOOR = 0.05


class Utterance(NamedTuple):
    features: Array
    """(frames, values)"""
    fold: int
    """-1 if it is not part of the corpus that is being cross-fitted."""
    phones: Array | None = None
    """The transcript, as indices into the phone list; at most one for three frames."""
    boundaries: Array | None = None
    """(phones + 1,) frames, if the transcript is timed."""


@dataclass
class PhoneHmm(Stored, tag="phone_hmm"):
    """Three states a phone, left to right. Staying and advancing are equally likely."""

    phones: list[str]
    mixture: Mixture
    """In the order (component, state, phone). Each state's weights add up to one."""

    def emissions(self, features: Array) -> Array:
        """(frames, 3, phones) log-likelihoods."""
        return self.by_state(self.mixture.component_log_likelihoods(features))

    def by_state(self, scores: Array) -> Array:
        """`emissions` from the (frames, all components) log-likelihoods."""
        scores = scores.reshape(len(scores), -1, STATES, len(self.phones))
        if scores.shape[1] == 1:
            return scores[:, 0]
        best = scores.max(axis=1)
        return best + np.log(np.exp(np.maximum(scores - best[:, None], -40)).sum(axis=1))


def train_hmm(
    utterances: Sequence[Utterance],
    phones: list[str] | None,
    *,
    units: int,
    components: int,
    iterations: int,
    penalty: float,
    seed: int,
) -> dict[int, PhoneHmm]:
    """The recognizer under key -1, and under each fold's number one estimated without that fold.

    With no ``phones``, it discovers up to ``units`` of its own: short pieces are clustered, and
    then the decoded strings stand in for transcripts.
    """
    if phones is None:
        alignments, units = _cluster(utterances, units, seed)
        phones = [f"u{number}" for number in range(units)]
    else:
        alignments = [_spread_evenly(utterance, len(phones)) for utterance in utterances]
    affordable = sum(map(len, alignments)) / (STATES * len(phones) * _FRAMES_PER_GAUSSIAN)
    doublings = int(np.log2(np.clip(affordable, 1, components)))
    hmm = None
    for round_ in range(iterations + 2 * doublings + 1):
        if hmm is not None and round_ > iterations and (round_ - iterations) % 2:
            hmm = _split(hmm)
        by_fold: dict[int, Accumulator] = {}
        for utterance, states in zip(utterances, alignments, strict=True):
            size = len(hmm.mixture) if hmm else STATES * len(phones)
            if utterance.fold not in by_fold:
                by_fold[utterance.fold] = Accumulator.zeros(size, utterance.features.shape[1])
            shares = _realign(hmm, utterance, penalty) if hmm else _certain(states)
            by_fold[utterance.fold].add_sparse(utterance.features[: len(shares[0])], *shares)
        total = reduce(Accumulator.__add__, by_fold.values())
        hmm = _estimate(total, phones)
    assert hmm is not None
    others = {fold: total - own for fold, own in by_fold.items() if fold >= 0 and len(by_fold) > 1}
    return {-1: hmm} | {fold: _estimate(rest, phones) for fold, rest in others.items()}


def _cluster(utterances: Sequence[Utterance], units: int, seed: int) -> tuple[list[Array], int]:
    """Each utterance's first alignment, from k-means on 90 ms pieces; and the number of units."""
    pieces = []
    for features, *_ in utterances:
        whole = features[: len(features) // _PIECE_FRAMES * _PIECE_FRAMES]
        thirds = whole.reshape(-1, _PIECE_FRAMES // STATES, features.shape[1]).mean(axis=1)
        pieces.append(thirds.reshape(-1, STATES * features.shape[1]))
    points = np.concatenate(pieces)
    units = max(2, min(units, len(points) // _PIECES_PER_UNIT))
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):  # k-means sums in an order that depends on its threads
        labels = KMeans(units, init="random", n_init=1, max_iter=10, random_state=seed).fit_predict(
            points
        )
    states = np.repeat(np.arange(STATES), _PIECE_FRAMES // STATES) * units + labels[:, None]
    ends = np.cumsum([len(each) for each in pieces])
    return [part.ravel() for part in np.split(states, ends[:-1])], units


def _spread_evenly(utterance: Utterance, inventory: int) -> Array:
    """A first alignment: each phone's time, or else an equal share of the whole, in thirds."""
    features, _, phones, boundaries = utterance
    assert phones is not None
    if boundaries is None:
        boundaries = np.linspace(0, len(features), len(phones) + 1)
    position = np.interp(np.arange(len(features)) + 0.5, boundaries, np.arange(len(phones) + 1))
    steps = np.minimum(position * STATES, STATES * len(phones) - 1).astype(int)
    return steps % STATES * inventory + phones[steps // STATES]


def _certain(states: Array) -> tuple[Array, Array]:
    return states[:, None], np.ones((len(states), 1), np.float32)


def _realign(hmm: PhoneHmm, utterance: Utterance, penalty: float) -> tuple[Array, Array]:
    """Each frame's components and their posteriors, both (frames, components a state)."""
    scores = hmm.mixture.component_log_likelihoods(utterance.features)
    emissions = hmm.by_state(scores)
    if utterance.phones is None:
        states = align_segments(emissions, *decode_loop(emissions, penalty)[:2])
    else:
        states = force_align(emissions, utterance.phones)
    components = states[:, None] + np.arange(0, len(hmm.mixture), STATES * len(hmm.phones))
    own = np.take_along_axis(scores[: len(states)], components, axis=1)
    return components, np.exp(log_softmax(own))


def _estimate(accumulator: Accumulator, phones: list[str]) -> PhoneHmm:
    mixture = accumulator.update(variance_floor=_VARIANCE_FLOOR)
    weights = np.maximum(accumulator.counts, 1).reshape(-1, STATES * len(phones))
    weights = (weights / weights.sum(axis=0)).ravel()
    return PhoneHmm(phones, Mixture(weights, mixture.means, mixture.variances))


def _split(hmm: PhoneHmm) -> PhoneHmm:
    """Twice the components, moved apart by a fraction of their spread."""
    weights, means, variances = hmm.mixture.weights, hmm.mixture.means, hmm.mixture.variances
    halves = [
        Mixture(weights / 2, means + side * variances**0.5, variances) for side in (-0.2, 0.2)
    ]
    return PhoneHmm(hmm.phones, Mixture.stack(halves))
