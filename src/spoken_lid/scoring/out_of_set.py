"""The probability that speech is in none of a model's languages.

``streams`` is (sessions, streams, targets) and ``fused`` is (sessions, targets), as in `fusion`.
"""

from typing import Annotated, Self

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.storage import Stored
from spoken_lid.scoring.logistic import fit_logistic

# The next two were set on models that really were trained without some of their languages.
_MOST_INHERITED = 0.7
_TARGET_OFFSET_SHARE = 0.5
_REAL_SESSIONS_FOR_HALF = 200


class OutOfSetModel(Stored, tag="out_of_set"):
    """Logistic regression on how well the best language fits, for the amount of speech.

    It learns what an unknown language looks like by hiding each held-out session's own, and from
    any speech that really is in other languages. No weight may be negative, so a better fit never
    raises the probability.
    """

    absolute_: Annotated[Array, "streams"]
    offsets_: Annotated[Array, "targets absolute_streams"]
    centre_: Annotated[Array, "measures"]
    scale_: Annotated[Array, "measures"]
    log_seconds_: Annotated[Array, "ends"]
    weights_: Annotated[Array, "features"]
    bias_: float

    def __init__(self, absolute: Array) -> None:
        self.absolute_ = absolute

    def fit(self, streams: Array, fused: Array, seconds: Array, targets: Array) -> Self:
        """Learn from held-out scores. ``targets`` is -1 for speech in another language."""
        known = targets >= 0
        self._describe(streams[known], seconds[known], targets[known])
        features = self._features(self._fits(streams, fused), seconds)
        hidden = self._hidden_fits(streams[known], fused[known], seconds[known], targets[known])
        inside, real = features[known], features[~known]
        # Real sessions are repeated until they count for their share.
        repeats = round(max(1, len(inside) / _REAL_SESSIONS_FOR_HALF))
        examples = np.vstack([inside, self._features(hidden, seconds[known]), *[real] * repeats])
        weights, offsets = fit_logistic(
            np.stack([examples, np.zeros_like(examples)], axis=2),
            (np.arange(len(examples)) >= len(inside)).astype(int),
            smoothing=0.002 + 2 / len(inside),
            least_weight=0.0,
        )
        self.weights_, self.bias_ = weights, float(offsets[0] - offsets[1])
        return self

    def predict(self, streams: Array, fused: Array, seconds: Array) -> Array:
        """(sessions,) probabilities under even prior odds. −inf in ``fused`` rules a target out."""
        features = self._features(self._fits(streams, fused), seconds)
        return np.exp(-np.logaddexp(0, features @ self.weights_ + self.bias_))

    def _describe(self, streams: Array, seconds: Array, targets: Array) -> None:
        """What the scores of known languages are like."""
        members = targets[:, None] == np.arange(streams.shape[2])
        counts = members.sum(axis=0)
        means = np.tensordot(members.T, streams, 1) / counts.clip(1)[:, None, None]
        # Some languages fit themselves less well than others do.
        typical = np.einsum("tst->ts", means)[:, self.absolute_]
        typical = (typical - counts @ typical / len(targets)) * (counts > 0)[:, None]
        self.offsets_ = _TARGET_OFFSET_SHARE * typical
        fits = self._fits(streams, members.astype(float))
        self.centre_, self.scale_ = fits.mean(axis=0), fits.std(axis=0) + 1e-9
        self.log_seconds_ = np.log(np.quantile(seconds, [0.01, 0.99]) * [0.9, 1.1])

    def _hidden_fits(self, streams: Array, fused: Array, seconds: Array, targets: Array) -> Array:
        """The `_fits`, had the model never known each session's language.

        Its own score becomes one that other speech of that length got. The model has also learnt
        to tell the language from its neighbours: untaught, it would have given the nearest of them
        some of the lead over the rest.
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
        nearest = np.where(is_own, -np.inf, fused).argmax(axis=1)
        outright = self._outright(hidden, nearest)
        shares = np.random.default_rng(0).uniform(0, _MOST_INHERITED, (len(rows), 1))
        lead = np.maximum(streams[rows, :, targets] - streams[rows, :, nearest], 0)
        hidden[rows, :, nearest] += shares * lead
        return np.hstack([_leads(hidden, nearest), outright])

    def _fits(self, streams: Array, fused: Array) -> Array:
        """(sessions, measures) of how well the candidates fit."""
        best = fused.argmax(axis=1)
        candidates = np.where(np.isneginf(fused)[:, None], -np.inf, streams)
        return np.hstack([_leads(streams, best), self._outright(candidates, best)])

    def _outright(self, streams: Array, best: Array) -> Array:
        """From the streams whose scores say something alone: the best target's, and any target's.

        The second takes the scores for log-odds, and stays high when known languages share them.
        """
        scores = streams[:, self.absolute_]
        total = np.exp(-np.logaddexp(0, -scores)).sum(axis=2).clip(1e-6, 1 - 1e-4)
        measures = scores[np.arange(len(scores)), :, best], np.log(total / (1 - total))
        return np.hstack([measure - self.offsets_[best] for measure in measures])

    def _features(self, fits: Array, seconds: Array) -> Array:
        """Each fit and a constant, twice: with a weight for short speech and one for long."""
        fits = np.column_stack([(fits - self.centre_) / self.scale_, np.ones(len(fits))])
        length = np.interp(np.log(seconds), self.log_seconds_, [0, 1])[:, None]
        return np.hstack([(1 - length) * fits, length * fits])


def _leads(streams: Array, best: Array) -> Array:
    """(sessions, streams) how far the ``best`` target's score is above the mean."""
    return streams[np.arange(len(streams)), :, best] - streams.mean(axis=2)
