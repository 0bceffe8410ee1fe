"""Multi-class logistic regression as in FoCal: one weight a system, one offset a class."""

import numpy as np

from spoken_lid.core.arrays import Array, log_softmax


def fit_logistic(
    scores: Array,
    labels: Array,
    *,
    offset_penalty: float = 1e-6,
    smoothing: float = 0.0,
    least_weight: float | None = None,
) -> tuple[Array, Array]:
    """(systems,) weights and centred (classes,) offsets from (sessions, systems, classes) scores.

    Classes weigh equally, and one without sessions takes no part. ``smoothing`` is the share of
    each label spread over all classes, which keeps the weights finite on separable scores.
    """
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    present, dense_labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    systems, classes = scores.shape[1:]
    by_system = np.ascontiguousarray(scores[:, :, present].transpose(1, 0, 2), float)
    truth = (1 - smoothing) * np.eye(len(present))[dense_labels] + smoothing / len(present)
    importance = (1 / (len(present) * counts))[dense_labels, None]

    def loss_and_gradient(values: Array) -> tuple[float, Array]:
        weights, offsets = values[:systems], values[systems:]
        log_posteriors = log_softmax(np.tensordot(weights, by_system, 1) + offsets)
        errors = importance * (np.exp(log_posteriors) - truth)
        loss = -(importance * truth * log_posteriors).sum() + offset_penalty * offsets @ offsets / 2
        by_offset = errors.sum(axis=0) + offset_penalty * offsets
        return loss, np.append(np.tensordot(by_system, errors, 2), by_offset)

    # NumPy's and SciPy's threads would wait on each other at every step.
    with threadpool_limits(1):
        best = minimize(
            loss_and_gradient,
            np.zeros(systems + len(present)),
            jac=True,
            method="L-BFGS-B",
            bounds=[(least_weight, None)] * systems + [(None, None)] * len(present),
            options={"ftol": 1e-13, "gtol": 1e-7},
        ).x
    offsets = np.zeros(classes)
    offsets[present] = best[systems:] - best[systems:].mean()
    return best[:systems], offsets
