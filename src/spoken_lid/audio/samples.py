"""Checking samples, wherever they came from, and mixing their channels."""

import numpy as np
from numpy.typing import ArrayLike

from spoken_lid.core.arrays import Array
from spoken_lid.errors import AudioError

MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_CHANNELS = 64
_MAX_VALUE = 2.0**32  # floats on the scale of any integer format pass


def checked_rate(sample_rate: float) -> int:
    """The rate in whole hertz, if speech can have been recorded at it."""
    if not MIN_RATE <= sample_rate <= MAX_RATE:
        raise AudioError(
            f"a sample rate of {sample_rate} Hz is outside the range {MIN_RATE} to {MAX_RATE}"
        )
    return round(sample_rate)


def as_frames(samples: ArrayLike) -> Array:
    """An array of numbers as (frames, channels), without copying it."""
    if isinstance(samples, bytes | bytearray | memoryview):
        raise AudioError(
            "bytes do not say how they are coded; pass np.frombuffer(data, '<i2') or the like"
        )
    try:
        frames = np.asarray(samples)
    except ValueError as error:
        raise AudioError("give the samples alone, and their rate as sample_rate") from error
    if frames.dtype.kind not in "iuf" or frames.ndim not in (1, 2):
        raise AudioError(
            "samples must be real numbers shaped (frames,) or (frames, channels), "
            f"not {frames.dtype} shaped {frames.shape}"
        )
    if frames.ndim == 1:
        return frames[:, None]
    if frames.shape[1] > MAX_CHANNELS:  # (channels, frames), as librosa and PyTorch have it
        frames = frames.T
    if not 0 < frames.shape[1] <= MAX_CHANNELS:
        raise AudioError(f"samples must have 1 to {MAX_CHANNELS} channels, not {frames.shape[1]}")
    return frames


def as_float(frames: Array) -> Array:
    """A finite float32 copy, with integers scaled to lie between -1 and 1."""
    if frames.dtype.kind == "f":
        if (
            not -_MAX_VALUE
            <= float(frames.min(initial=0))
            <= float(frames.max(initial=0))
            <= _MAX_VALUE
        ):
            raise AudioError("some samples are NaN, infinite or absurdly large; export it again")
        return frames.astype(np.float32)
    # No audio has 64 bits: such integers are 16-bit values that came through a Python list.
    scale = 2.0 ** (15 if frames.itemsize == 8 else 8 * frames.itemsize - 1)
    return frames.astype(np.float32) / scale - (frames.dtype.kind == "u")


class ChannelMixer:
    """Averages channels, block by block, inverting any that would cancel those before it."""

    def __init__(self) -> None:
        self._agreement = np.zeros(MAX_CHANNELS)
        self._energy = np.zeros(MAX_CHANNELS)

    def mix(self, frames: Array) -> Array:
        """(frames, channels) of any numeric type to (frames,) float32."""
        total = as_float(frames[:, 0])
        for index in range(1, frames.shape[1]):
            channel = as_float(frames[:, index])
            # Differences are blind to DC and to hum, which channels share whatever their phase.
            ours, theirs = np.diff(total), np.diff(channel)
            self._agreement[index] += 2 * (ours @ theirs)
            self._energy[index] += ours @ ours + theirs @ theirs
            total += -channel if self._agreement[index] < -0.5 * self._energy[index] else channel
        return total / frames.shape[1] if frames.shape[1] > 1 else total
