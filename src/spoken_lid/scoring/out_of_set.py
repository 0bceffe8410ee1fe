"""The probability that speech is in none of a model's languages."""

from typing import Self

import numpy as np

from spoken_lid.arrays import Array
from spoken_lid.storage import Stored


class OutOfSetModel(Stored):
    """Logistic regression on how well the best language fits.

    It learns what an unknown language looks like by hiding each held-out session's own.
    """

    def fit(self, streams: Array, fused: Array, seconds: Array, targets: Array) -> Self:
        """``targets`` is -1 for speech that really is in another language."""
        from sklearn.linear_model import LogisticRegression

        known = targets >= 0
        hidden = np.where(np.arange(fused.shape[1]) == targets[:, None], -np.inf, fused)
        inside = _features(streams[known], fused[known], seconds[known])
        features = np.concatenate([inside, _features(streams, hidden, seconds)])
        centre, scale = features.mean(axis=0), features.std(axis=0) + 1e-9
        regression = LogisticRegression(class_weight="balanced").fit(
            (features - centre) / scale, np.arange(len(features)) >= len(inside)
        )
        self.weights_ = regression.coef_[0] / scale
        self.bias_ = regression.intercept_[0] - centre @ self.weights_
        return self

    def predict(self, streams: Array, fused: Array, seconds: Array) -> Array:
        """(sessions,) probabilities under even prior odds. A ``fused`` of −inf rules a target out."""
        logits = _features(streams, fused, seconds) @ self.weights_ + self.bias_
        return np.exp(-np.logaddexp(0, -logits))


def _features(streams: Array, fused: Array, seconds: Array) -> Array:
    best = streams[np.arange(len(fused)), :, fused.argmax(axis=1)]
    return np.column_stack([best, fused.max(axis=1), np.log(seconds)])
