"""The probability that speech is in none of a model's languages.

``streams`` is (sessions, streams, targets) and ``fused`` is (sessions, targets), as in `fusion`.
"""

from typing import Annotated, Self

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.storage import Stored
from spoken_lid.ensemble.balance import balanced_weights
from spoken_lid.scoring.logistic import fit_logistic

# The next two were set on models that really were trained without some of their languages.
_MOST_INHERITED = 0.7
_TARGET_OFFSET_SHARE = 0.5
SIMULATED_WORTH = 200
"""This many sessions of real foreign speech count as much as all the simulated ones."""
_DURATION_BANDS = 5


class OutOfSetModel(Stored, tag="out_of_set"):
    """Binary logistic regression: P(out of set) = 1 / (1 + exp(w · features)).

    The features measure how well the best target fits. They are its lead over the mean score in
    every stream and, in each `Scorer.absolute` stream, its score and the log-odds of all targets
    together. None has a negative weight, so a better fit never raises the probability.

    The out-of-set examples are the held-out sessions with their own language's score hidden, and
    any speech that really is in other languages.
    """

    absolute_: Annotated[Array, "streams"]
    offsets_: Annotated[Array, "targets absolute_streams"]
    """Subtracted from the absolute scores, since some languages' own scores run lower."""
    centre_: Annotated[Array, "measures"]
    scale_: Annotated[Array, "measures"]
    log_seconds_: Annotated[Array, "ends"]
    weights_: Annotated[Array, "features"]

    def __init__(self, absolute: Array) -> None:
        self.absolute_ = absolute

    def fit(
        self,
        streams: Array,
        fused: Array,
        seconds: Array,
        targets: Array,
        *,
        penalties: Array | float = 0.0,
        class_offsets: bool = True,
        simulated_worth: int = SIMULATED_WORTH,
    ) -> Self:
        """Learn from held-out scores. ``targets`` is -1 for speech in another language.

        ``penalties`` and ``class_offsets`` are as in `Fuser.fit`.
        """
        known = targets >= 0
        self._standardise(streams[known], seconds[known], targets[known], class_offsets)
        features = self._features(self._fits(streams, fused), seconds)
        hidden = self._hidden_fits(streams[known], fused[known], seconds[known], targets[known])
        examples = np.vstack(
            [features[known], self._features(hidden, seconds[known]), features[~known]]
        )
        inside = balanced_weights(targets[known])
        outside = _outside_weights(inside, seconds[known], seconds[~known], simulated_worth)
        by_measure = np.zeros(len(self.centre_) + 1)
        by_measure[: len(self.absolute_)] = penalties
        self.weights_, _ = fit_logistic(
            np.stack([examples, np.zeros_like(examples)], axis=2),
            np.repeat([0, 1], [len(inside), len(outside)]),
            importance=np.append(inside, outside) / 2,
            weight_penalty=np.tile(by_measure, 2),
            offset_penalty=None,  # the features' constants serve
            smoothing=0.002 + 2 / len(inside),
            least_weight=np.tile(np.append(np.zeros(len(self.centre_)), -np.inf), 2),
        )
        return self

    def predict(self, streams: Array, fused: Array, seconds: Array) -> Array:
        """(sessions,) probabilities under even prior odds. −inf in ``fused`` rules a target out."""
        features = self._features(self._fits(streams, fused), seconds)
        return np.exp(-np.logaddexp(0, features @ self.weights_))

    def _standardise(
        self, streams: Array, seconds: Array, targets: Array, class_offsets: bool
    ) -> None:
        """Learn the offsets, and the mean and spread of each measure, from known languages."""
        own = streams[np.arange(len(streams)), :, targets][:, self.absolute_]
        members = targets[:, None] == np.arange(streams.shape[2])
        shares = members / members.sum(axis=0).clip(1)
        typical = shares.T @ (own - own.mean(axis=0))
        self.offsets_ = (_TARGET_OFFSET_SHARE if class_offsets else 0.0) * typical
        fits = self._fits(streams, members.astype(float))
        self.centre_, self.scale_ = fits.mean(axis=0), fits.std(axis=0) + 1e-9
        shortest, longest = np.quantile(seconds, [0.01, 0.99])
        ends = [0.9 * shortest, 1.1 * longest]
        if longest < 1.5 * shortest:
            # Sessions of one length all count as long. The weights for short speech then stay 0,
            # so the probability moves to even odds for speech that is shorter.
            ends = [seconds.min() / 4, seconds.min()]
        self.log_seconds_ = np.log(ends)

    def _hidden_fits(self, streams: Array, fused: Array, seconds: Array, targets: Array) -> Array:
        """Simulate the `_fits` of a model that never knew each session's language.

        The true target's score is replaced by the one that it gave to a session of another
        language and a similar length. The runner-up then inherits a random share of the true
        target's lead, since a model that had not learnt to tell the two apart would confuse them.
        """
        rows, hidden = np.arange(len(streams)), streams.copy()
        levels, by_length = streams.mean(axis=2), np.argsort(seconds, kind="stable")
        for target in np.unique(targets):
            own, others = targets == target, by_length[targets[by_length] != target]
            if len(others):
                ranks = np.argsort(np.argsort(seconds[own])) + 0.5
                donors = others[(ranks / len(ranks) * len(others)).astype(int)]
                hidden[own, :, target] = streams[donors, :, target] - levels[donors] + levels[own]
        is_own = np.arange(streams.shape[2]) == targets[:, None]
        runner_up = np.where(is_own, -np.inf, fused).argmax(axis=1)
        absolute = self._absolute_fits(hidden, runner_up)
        shares = np.random.default_rng(0).uniform(0, _MOST_INHERITED, (len(rows), 1))
        lead = np.maximum(streams[rows, :, targets] - streams[rows, :, runner_up], 0)
        hidden[rows, :, runner_up] += shares * lead
        return np.hstack([_leads(hidden, runner_up), absolute])

    def _fits(self, streams: Array, fused: Array) -> Array:
        """(sessions, measures) of how well the best candidate fits."""
        best = fused.argmax(axis=1)
        candidates = np.where(np.isneginf(fused)[:, None], -np.inf, streams)
        return np.hstack([_leads(streams, best), self._absolute_fits(candidates, best)])

    def _absolute_fits(self, streams: Array, best: Array) -> Array:
        """In each absolute stream, the ``best`` target's score, and logit Σ_k sigmoid(score_k).

        The sum stays high when the probability is split between two known languages.
        """
        scores = streams[:, self.absolute_]
        total = np.exp(-np.logaddexp(0, -scores)).sum(axis=2).clip(1e-6, 1 - 1e-4)
        measures = scores[np.arange(len(scores)), :, best], np.log(total / (1 - total))
        return np.hstack([measure - self.offsets_[best] for measure in measures])

    def _features(self, fits: Array, seconds: Array) -> Array:
        """Each measure and a constant, twice: with a weight for short speech and one for long."""
        fits = np.column_stack([(fits - self.centre_) / self.scale_, np.ones(len(fits))])
        length = np.interp(np.log(seconds), self.log_seconds_, [0, 1])[:, None]
        return np.hstack([(1 - length) * fits, length * fits])


def _outside_weights(inside: Array, seconds: Array, real_seconds: Array, worth: int) -> Array:
    """The importance of the simulated sessions and then the real ones, from the known sessions'.

    In each band of durations they weigh as much as the known sessions do. Otherwise a foreign
    corpus of longer recordings would teach the model that long speech is foreign.
    """
    simulated = inside * min(len(inside), worth)
    weights = np.append(simulated, np.ones(len(real_seconds)))
    edges = np.quantile(seconds, np.arange(1, _DURATION_BANDS) / _DURATION_BANDS, method="lower")
    bands = np.searchsorted(edges, np.append(seconds, real_seconds))
    wanted = np.bincount(bands[: len(inside)], inside, _DURATION_BANDS)
    return weights * wanted[bands] / np.bincount(bands, weights)[bands]


def _leads(streams: Array, best: Array) -> Array:
    """(sessions, streams) how far the ``best`` target's score is above the mean."""
    return streams[np.arange(len(streams)), :, best] - streams.mean(axis=2)
