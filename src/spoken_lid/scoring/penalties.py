"""Ridge penalties that keep the calibration of a model of few speakers from being too sure."""

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.ensemble.balance import balanced_weights, count_speakers
from spoken_lid.stages.session_table import SessionTable

# The formula and this constant were set on corpora of 1 to 100 speakers a language, and judged on
# other speakers.
_STRENGTH = 10.0


def stream_penalties(
    streams: Array, sessions: SessionTable, absolute: Array
) -> tuple[Array, Array]:
    """(streams,) penalties for the fuser and for the out-of-set model, from held-out scores.

    A few speakers' scores can separate by luck. The penalty is 10 · S · (1 − R²)³ / n², where

    - n = K² / Σ 1/n_k is the effective size of a balanced sample of K targets with n_k speakers;
    - S counts the streams, each of which is another chance of luck;
    - R² is the share of the stream's variance that the true target explains. It is taken as 0 if a
      target has a single speaker, which is then in several folds and explains its own scores.

    The out-of-set model's are those for R² = 0: telling a few speakers' languages apart does not
    show how far others will stray. An ``absolute`` stream was not learnt from these speakers, and
    has no penalty.
    """
    speakers = count_speakers(sessions, sessions.targets)
    size = len(speakers) ** 2 / np.sum(1 / speakers)
    explained = _explained_share(streams, sessions.targets) if speakers.min() > 1 else 0.0
    full = ~absolute * _STRENGTH * np.sum(~absolute) / size**2
    return full * (1 - explained) ** 3, full


def _explained_share(streams: Array, targets: Array) -> Array:
    """(streams,) squared correlation with the one-hot targets, or 0 where it is negative."""
    weights, count = balanced_weights(targets), streams.shape[2]
    centred = streams - streams.mean(axis=2, keepdims=True)
    centred -= np.tensordot(weights, centred, 1)
    covariance = weights @ centred[np.arange(len(targets)), :, targets]
    variance = weights @ np.vecdot(centred, centred) + 1e-30
    return np.minimum(covariance.clip(0) ** 2 / (variance * (1 - 1 / count)), 1)
