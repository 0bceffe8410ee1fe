"""Which frames of a recording are speech.

A small trained network tells speech from every other sound, but only to within a syllable or so.
The exact edges come from the level: speech rises above the local noise floor. Every measure is a
ratio, so the gain does not matter, and a local one, so a recording can be judged in overlapping
windows.
"""

import numpy as np

from spoken_lid.audio.frames import (
    FRAME_RATE,
    HERTZ,
    bridge,
    grow,
    power_spectra,
    slide,
    without_short_runs,
)
from spoken_lid.audio.network import speech_log_odds
from spoken_lid.core.arrays import Array

CONTEXT_SECONDS = 5
"""A decision depends on the audio no further away than this."""

SURE_LOG_ODDS = 0.5
"""The network must average this over 0.3 s before anything near it counts as speech."""

_LOWEST_HERTZ = 200  # for the level, which rumble would upset
_BAND_BINS = 16

# Reaches are in frames to either side.
_SURE_REACH = 7
_TRUST_REACH = 75
_EDGE_REACH = 12
_FLOOR_REACH = 37
_LEVEL_REACH = 75

_RISE_DB = 6.0  # in one band; steady noise stays under it
_MEAN_RISE_DB = 3.0
_RANGE_DB = 35.0


def detect_speech(
    samples: Array, *, sample_rate: int, margin_seconds: float, pause_seconds: float
) -> Array:
    """(frames,) mask of the speech in (samples,) at 8 or 16 kHz, `FRAME_RATE` frames a second."""
    spectra = power_spectra(samples, sample_rate)
    log_odds = speech_log_odds(spectra)
    # Once the network is sure of some speech, it need only lean that way for what lies near.
    likely = (log_odds > 0) & grow(sureness(log_odds) > SURE_LOG_ODDS, _TRUST_REACH)
    if not likely.any():
        return likely

    bands = spectra[:, HERTZ >= _LOWEST_HERTZ].reshape(len(spectra), -1, _BAND_BINS)
    bands = np.einsum("fbk->fb", bands)
    power = bands.sum(axis=1)
    audible = power > slide(np.maximum, power * likely, _LEVEL_REACH) * 10 ** (-_RANGE_DB / 10)
    speech = _above_floor(bands) & audible & grow(likely, _EDGE_REACH)
    bridged = bridge(without_short_runs(speech, 1), round(pause_seconds * FRAME_RATE))
    return grow(bridged, round(margin_seconds * FRAME_RATE))


def sureness(log_odds: Array) -> Array:
    """(frames,) log odds of speech, averaged over 0.3 s."""
    return slide(np.add, log_odds, _SURE_REACH) / (2 * _SURE_REACH + 1)


def _above_floor(bands: Array) -> Array:
    """Which frames of (frames, bands) power rise above the level that each band holds."""
    # What lies 40 dB under the rest of its frame may be leakage, which flickers.
    bands = bands + 1e-4 * bands.sum(axis=1, keepdims=True) + 1e-14
    levels = 10 * np.log10(slide(np.add, bands, 2) / 5)
    # A morphological opening: the floor follows anything that lasts 1.5 s, steps included.
    rise = levels - slide(np.maximum, slide(np.minimum, levels, _FLOOR_REACH), _FLOOR_REACH)
    return (rise.max(axis=1) > _RISE_DB) | (rise.mean(axis=1) > _MEAN_RISE_DB)
