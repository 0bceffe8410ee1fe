"""The sequential inner loop of the SVM solver."""

import numba
import numpy as np

from spoken_lid.core.arrays import Array

_OVER_RELAXATION = np.float32(1.4)  # overshooting each step saves about a third of the epochs


@numba.njit(cache=True, nogil=True, error_model="numpy")
def sweep(
    gram: Array,
    outputs: Array,
    rows: Array,
    targets: Array,
    lower: Array,
    upper: Array,
    ridge: float,
    duals: Array,
    worst: Array,
) -> Array:
    """Update the ``duals`` of a block of ``rows`` in turn, and return the (block, Q) changes.

    ``worst`` is raised to each column's largest violation of its optimality condition.
    """
    steps = np.zeros_like(outputs)
    penalty = np.float32(ridge)
    for i, row in enumerate(rows):
        curvature = (gram[i, i] + penalty) / _OVER_RELAXATION
        for q in range(outputs.shape[1]):
            old = duals[row, q]
            free = old + (targets[row, q] - outputs[i, q] - penalty * old) / curvature
            duals[row, q] = min(max(free, lower[row, q]), upper[row, q])
            steps[i, q] = duals[row, q] - old
            worst[q] = max(worst[q], abs(steps[i, q]) * curvature)
        step = steps[i]
        for later in range(i + 1, len(rows)):
            product, output = gram[i, later], outputs[later]
            for q in range(len(step)):
                output[q] += product * step[q]
    return steps
