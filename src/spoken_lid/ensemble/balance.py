"""Letting every class count the same, however much speech it has."""

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.stages.session_table import SessionTable


def balanced_weights(labels: Array) -> Array:
    """(sessions,) weights that add up to 1, and to the same for each class that occurs."""
    _, dense_labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return 1 / (len(counts) * counts[dense_labels])


def centring_biases(scores: Array, sessions: SessionTable) -> Array:
    """(classes,) terms that bring each class's mean held-out score to 0.

    A model of a class with little speech scores everything low. Later stages compare one class's
    score with another's, so they need that difference gone.
    """
    rows = sessions.calibration_rows
    return -(balanced_weights(sessions.labels[rows]) @ scores[rows]).astype(scores.dtype)


def voices(sessions: SessionTable) -> Array:
    """(sessions,) a name for each one's speaker, with its file standing in for an unknown one."""
    return np.where(sessions.speakers == "", sessions.paths, sessions.speakers)


def count_voices(names: Array, labels: Array) -> Array:
    """How many different ``names`` each class that occurs has.

    One voice's sessions and their copies are alike, so this is a class's effective sample size.
    """
    return np.array([len(set(names[labels == label])) for label in np.unique(labels)])
