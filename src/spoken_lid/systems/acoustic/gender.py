"""Choosing a gender's models by the pitch of the voice, so that no label is ever required."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array
from spoken_lid.core.parallel import map_jobs
from spoken_lid.stages.session_table import SessionTable

TYPICAL_BOUNDARY = 165.0
"""Hz between most men's and most women's speaking pitch."""

_RATE = 8000
_WINDOW = 320
_PERIODS = np.arange(_RATE // 400, _RATE // 60)
_ENOUGH_LABELS = 20


def median_pitch(speech: Speech) -> float:
    """Median fundamental frequency in Hz of the voiced frames, by YIN; NaN if there are none."""
    samples, longest = speech.at(_RATE), int(_PERIODS[-1])
    if len(samples) < _WINDOW + longest:
        return float("nan")
    # High harmonics would make the dips narrower than a sample.
    samples = np.convolve(samples, np.hanning(11).astype(np.float32), "same")
    frames = sliding_window_view(samples, _WINDOW + longest)[::_WINDOW]
    spectra = np.fft.rfft(frames, 512) * np.fft.rfft(frames[:, :_WINDOW], 512).conj()
    products = np.fft.irfft(spectra)[:, 1 : longest + 1]
    running = np.cumsum(frames**2, axis=1)
    energies = running[:, _WINDOW - 1 : _WINDOW]
    differences = energies + running[:, _WINDOW:] - running[:, :longest] - 2 * products
    means = np.cumsum(differences, axis=1) / np.arange(1, longest + 1)
    dips = (differences / (means + 1e-12))[:, _PERIODS - 1]
    deepest = dips.min(axis=1, keepdims=True)
    voiced = (deepest[:, 0] < 0.3) & (energies[:, 0] > 0.1 * energies.mean())
    # Multiples of the period dip as deep as it does, so take the first dip that comes close.
    candidates = (dips < deepest + 0.1) & (dips <= np.roll(dips, -1, axis=1))
    periods = _PERIODS[candidates.argmax(axis=1)][voiced]
    return float(_RATE / np.median(periods)) if len(periods) else float("nan")


def split_by_gender(sessions: SessionTable) -> tuple[Array, float]:
    """(sessions,) True for female, and the pitch above which new speech counts as female.

    A session's label decides where it has one, and its pitch otherwise.
    """
    pitches = np.concatenate(list(map_jobs(_pitches, sessions.batches(), "Pitch")))
    boundary = _boundary(pitches, sessions.genders)
    labelled = sessions.genders != ""
    return np.where(labelled, sessions.genders == "female", pitches > boundary), boundary


def _pitches(sessions: SessionTable) -> list[float]:
    return [median_pitch(speech) for speech in sessions.speech()]


def _boundary(pitches: Array, genders: Array) -> float:
    known = [pitches[(genders == name) & ~np.isnan(pitches)] for name in ("male", "female")]
    if min(map(len, known)) < _ENOUGH_LABELS:
        return TYPICAL_BOUNDARY
    return float(np.sqrt(np.median(known[0]) * np.median(known[1])))
