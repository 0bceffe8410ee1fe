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


def count_speakers(sessions: SessionTable, labels: Array) -> Array:
    """The number of speakers in each class that occurs. A file stands in for an unknown speaker.

    One speaker's sessions and their copies are alike, so this is a class's effective sample size.
    """
    speakers = np.where(sessions.speakers == "", sessions.paths, sessions.speakers)
    return np.array([len(set(speakers[labels == label])) for label in np.unique(labels)])
