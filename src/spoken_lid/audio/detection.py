"""Which frames of a recording are speech.

Speech rises above the local noise floor, spreads over more than two spectral peaks, and keeps
changing. Steady noise fails the first test, signalling tones the second, and buzzers and bursts
of noise the third. Every measure is a ratio, so the gain does not matter, and a local one, so a
recording can be judged in overlapping windows.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spoken_lid.core.arrays import Array

FRAME_RATE = 50
CONTEXT_SECONDS = 5
"""A decision depends on the audio no further away than this."""

# Frames are 40 ms long, so bins are 25 Hz apart at any rate. The bands span 200 to 3,800 Hz.
_BINS = slice(8, 152)
_BAND_BINS = 16
_PEAK_BINS = np.arange(-2, 3)  # the main lobe of a Hann window

# Reaches are in frames to either side.
_FLOOR_REACH = 37
_STEADY_REACH = 6
_LEVEL_REACH = 75
_EVIDENCE_REACH = 25
_SYLLABLE_REACH = 2
_ECHO_REACH = 7  # how far a codec smears the edges of a sound

_RISE_DB = 6.0  # in one band; steady noise stays under it
_MEAN_RISE_DB = 3.0
_STEADY_DB = 2.5
_RANGE_DB = 35.0
_CLICK_SHARE = 0.35
_ECHO_SHARE = 1e-4
_TONE_RESIDUE = 0.05
_TONE_CHANGE = {1: 0.04, 5: 0.2}  # by lag in frames
_LOWEST_TONE = 325
_DTMF = np.array([[697, 770, 852, 941], [1209, 1336, 1477, 1633]])


def detect_speech(
    samples: Array, *, sample_rate: int, margin_seconds: float, pause_seconds: float
) -> Array:
    """(frames,) mask of the speech in (samples,) at 8 or 16 kHz, `FRAME_RATE` frames a second."""
    spectra = _power_spectra(samples, sample_rate)
    bands = _bands(spectra)
    power = bands.sum(axis=1)
    # What lies 40 dB under the rest of its frame may be leakage, which flickers.
    bands += 1e-4 * power[:, None] + 1e-14
    levels = 10 * np.log10(_slide(np.add, bands, 2) / 5)

    # A morphological opening: the floor follows anything that lasts 1.5 s, steps included.
    floor = _slide(np.maximum, _slide(np.minimum, levels, _FLOOR_REACH), _FLOOR_REACH)
    rise = levels - floor
    active = (rise.max(axis=1) > _RISE_DB) | (rise.mean(axis=1) > _MEAN_RISE_DB)
    noise = 1.5 * 10 ** (floor / 10)  # the floor is a minimum, about 1.7 dB under the mean

    distinct = active & (power > _ECHO_SHARE * _slide(np.maximum, power, _ECHO_REACH))
    swing = _slide(np.maximum, levels, _STEADY_REACH) - _slide(np.minimum, levels, _STEADY_REACH)
    # Weighted by the rise, so that bands of mere noise do not make a voice look steady.
    steady = _grow(active & ((rise * (swing - _STEADY_DB)).sum(axis=1) < 0), _STEADY_REACH)
    mechanical = steady | (distinct & _tones(spectra, noise))

    # Evidence is what only speech gives. The weaker sounds around it are then taken on trust.
    evidence = distinct & (bands > 2.5 * noise).any(axis=1)
    evidence &= ~_grow(mechanical, _ECHO_REACH) & ~_grow(_clicks(samples, sample_rate), 1)
    evidence[:2] = evidence[-2:] = False  # a sound cut off by the edge cannot be judged
    evidence = _grow(_shrink(evidence, _SYLLABLE_REACH), _SYLLABLE_REACH)

    loudest = _slide(np.maximum, power * evidence, _LEVEL_REACH)
    audible = power > loudest * 10 ** (-_RANGE_DB / 10)
    speech = active & audible & _grow(evidence & audible, _EVIDENCE_REACH) & ~_grow(mechanical, 2)
    speech = _grow(_shrink(speech, 1), 1)

    bridged = _bridge(speech, round(pause_seconds * FRAME_RATE))
    return _grow(bridged, round(margin_seconds * FRAME_RATE))


def runs(mask: Array) -> Array:
    """(k, 2) start and end index of each run of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _power_spectra(samples: Array, sample_rate: int) -> Array:
    """(frames, bins), each frame centred on its 20 ms and the last one padded."""
    hop = sample_rate // FRAME_RATE
    padded = np.pad(samples, (hop // 2, hop // 2 + -len(samples) % hop), mode="reflect")
    frames = sliding_window_view(padded, 2 * hop)[::hop] * np.hanning(2 * hop + 1)[:-1].astype("f4")
    # Only a normalised transform stays in float32 inside NumPy, which is several times faster.
    spectra = np.fft.rfft(frames, norm="forward")[:, _BINS]
    return spectra.real**2 + spectra.imag**2


def _tones(spectra: Array, noise: Array) -> Array:
    """Frames with nothing above the noise but two peaks, which hold still or are a DTMF key."""
    rest, frames = spectra.copy(), np.arange(len(spectra))[:, None]
    hertz = np.empty((len(spectra), 2))
    for index in range(2):
        peak = rest.argmax(axis=1)
        hertz[:, index] = 25 * (peak + _BINS.start)
        rest[frames, (peak[:, None] + _PEAK_BINS).clip(0, spectra.shape[1] - 1)] = 0
    residue = (_bands(rest) - 2 * noise).clip(0).sum(axis=1)
    peaks = spectra - rest
    power = peaks.sum(axis=1)
    narrow = (residue < _TONE_RESIDUE * power) & (hertz[:, 0] >= _LOWEST_TONE)

    near = np.abs(np.sort(hertz)[:, :, None] - _DTMF).min(axis=2) < 20
    tones = narrow & near.all(axis=1) & (peaks.max(axis=1) < 0.6 * power)
    # Tones that beat against each other look the same again after 100 ms.
    for lag, tolerance in _TONE_CHANGE.items():
        change = np.abs(peaks[lag:] - peaks[:-lag]).sum(axis=1) / (power[lag:] + 1e-20)
        still = np.flatnonzero(narrow[lag:] & narrow[:-lag] & (change < tolerance))
        tones[still[:, None] + np.arange(lag + 1)] = True
    return tones


def _clicks(samples: Array, sample_rate: int) -> Array:
    """Frames in which one instant has much of the energy of 60 ms. A voice has several pulses."""
    hop = sample_rate // FRAME_RATE
    slopes = np.diff(np.pad(samples, (1, -len(samples) % hop), mode="edge")).reshape(
        -1, 8, hop // 8
    )
    energy = np.einsum("fik,fik->fi", slopes, slopes)
    return energy.max(axis=1) > _CLICK_SHARE * _slide(np.add, energy.sum(axis=1), 1)


def _bands(spectra: Array) -> Array:
    """(frames, bins) summed to (frames, bands)."""
    return np.einsum("fbk->fb", spectra.reshape(len(spectra), -1, _BAND_BINS))


def _bridge(mask: Array, frames: int) -> Array:
    """The mask with its inner gaps of up to this many frames filled."""
    bridged = mask.copy()
    for start, end in runs(mask).ravel()[1:-1].reshape(-1, 2):
        bridged[start:end] = end - start <= frames
    return bridged


def _slide(operation: np.ufunc, values: Array, reach: int) -> Array:
    """Reduce each frame's neighbourhood, mirrored at the ends."""
    count, width = len(values), 2 * reach + 1
    mirrored = np.arange(-reach, count + reach) % (2 * count)
    values = values[np.minimum(mirrored, 2 * count - 1 - mirrored)]
    if operation is np.add:
        return np.add.reduce([values[shift : shift + count] for shift in range(width)])
    covered = 1
    while covered < width:  # overlaps do not change a minimum or maximum, so double each time
        shift = min(covered, width - covered)
        values = operation(values[:-shift], values[shift:])
        covered += shift
    return values


def _grow(mask: Array, reach: int) -> Array:
    return _slide(np.logical_or, mask, reach)


def _shrink(mask: Array, reach: int) -> Array:
    return _slide(np.logical_and, mask, reach)
