"""The frames that speech is detected in: their spectra, and operations on their neighbourhoods."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spoken_lid.core.arrays import Array

FRAME_RATE = 50
# Frames are 40 ms long, so bins are 25 Hz apart at any rate.
HERTZ = 25 * np.arange(4, 152)
"""The frequency of each bin: 100 to 3,775 Hz, which a telephone line has nearly all of."""


def power_spectra(samples: Array, sample_rate: int, hop: int | None = None) -> Array:
    """(frames, bins), each frame centred on its 20 ms and the last one padded.

    Another ``hop``, in samples, gives the spectra of the same sound at another pace.
    """
    width = 2 * sample_rate // FRAME_RATE
    hop = hop or width // 2
    margin = (width - hop) // 2
    padded = np.pad(samples, (margin, width - hop - margin + -len(samples) % hop), mode="reflect")
    frames = sliding_window_view(padded, width)[::hop] * np.hanning(width + 1)[:-1].astype("f4")
    # Only a normalised transform stays in float32 inside NumPy, which is several times faster.
    spectra = np.fft.rfft(frames, norm="forward")[:, HERTZ[0] // 25 : HERTZ[-1] // 25 + 1]
    return spectra.real**2 + spectra.imag**2


def runs(mask: Array) -> Array:
    """(k, 2) start and end index of each run of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def bridge(mask: Array, frames: int) -> Array:
    """The mask with its inner gaps of up to this many frames filled."""
    bridged = mask.copy()
    for start, end in runs(mask).ravel()[1:-1].reshape(-1, 2):
        bridged[start:end] = end - start <= frames
    return bridged


def slide(operation: np.ufunc, values: Array, reach: int) -> Array:
    """Reduce each frame with the ``reach`` frames to either side, mirrored at the ends."""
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


def grow(mask: Array, reach: int) -> Array:
    """The mask with each run lengthened by this many frames at both ends."""
    return slide(np.logical_or, mask, reach)


def without_short_runs(mask: Array, reach: int) -> Array:
    """The mask less its runs of up to twice this many frames."""
    return grow(slide(np.logical_and, mask, reach), reach)
