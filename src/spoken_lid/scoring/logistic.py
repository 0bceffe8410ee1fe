"""Multi-class logistic regression as in FoCal (Brümmer, 2007).

The log-likelihood of class k is Σ_s w_s · score_sk + b_k, with a weight w for each system and an
offset b for each class. They minimise the cross-entropy of the true labels.
"""

import numpy as np

from spoken_lid.core.arrays import Array, log_softmax
from spoken_lid.ensemble.balance import balanced_weights


def fit_logistic(
    scores: Array,
    labels: Array,
    *,
    importance: Array | None = None,
    weight_penalty: Array | float = 0.0,
    offset_penalty: float | None = 1e-6,
    smoothing: float = 0.0,
    least_weight: Array | float = -np.inf,
) -> tuple[Array, Array]:
    """(systems,) weights and (classes,) offsets from (sessions, systems, classes) scores.

    The sessions' ``importance`` adds up to 1; by default, every class weighs the same. A penalty λ
    adds λ·w²/2 or λ·b²/2 to the loss. ``smoothing`` is the share of each label that is spread over
    all classes, which keeps the weights finite on separable scores.

    A class without sessions is left out of the fit and gets the mean offset, 0. If
    ``offset_penalty`` is None, all offsets are 0 and every class competes.
    """
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    systems, classes = scores.shape[1:]
    fitted = np.arange(classes) if offset_penalty is None else np.unique(labels)
    by_system = np.ascontiguousarray(scores[:, :, fitted].transpose(1, 0, 2), float)
    truth = (1 - smoothing) * (labels[:, None] == fitted) + smoothing / len(fitted)
    shares = (balanced_weights(labels) if importance is None else importance)[:, None]
    penalties = np.full(systems + len(fitted), offset_penalty or 0.0)
    penalties[:systems] = weight_penalty
    weight_bounds = [(least, None) for least in np.broadcast_to(least_weight, systems)]
    offset_bounds = (0, 0) if offset_penalty is None else (None, None)

    def loss_and_gradient(values: Array) -> tuple[float, Array]:
        weights, offsets = values[:systems], values[systems:]
        log_posteriors = log_softmax(np.tensordot(weights, by_system, 1) + offsets)
        errors = shares * (np.exp(log_posteriors) - truth)
        loss = -(shares * truth * log_posteriors).sum() + penalties @ values**2 / 2
        gradient = np.append(np.tensordot(by_system, errors, 2), errors.sum(axis=0))
        return loss, gradient + penalties * values

    # NumPy's and SciPy's threads would wait on each other at every step.
    with threadpool_limits(1):
        best = minimize(
            loss_and_gradient,
            np.zeros(len(penalties)),
            jac=True,
            method="L-BFGS-B",
            bounds=weight_bounds + [offset_bounds] * len(fitted),
            options={"ftol": 1e-13, "gtol": 1e-7},
        ).x
    offsets = np.zeros(classes)
    offsets[fitted] = best[systems:] - best[systems:].mean()
    return best[:systems], offsets
