"""A stretch of speech, and where in its recording it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import soxr

from spoken_lid.core.arrays import Array

FULL_SCALE = 32768
LEVEL = 0.05
"""Root mean square of all speech: -26 dB of full scale, the usual level on a telephone line."""


def resample(samples: Array, *, from_rate: float, to_rate: float) -> Array:
    """(samples,) at another rate, with no delay."""
    return samples if from_rate == to_rate else soxr.resample(samples, from_rate, to_rate)


def rms(samples: Array) -> float:
    """Root mean square; 0 for no samples."""
    return float(np.sqrt(float(np.square(samples).sum()) / max(len(samples), 1)))


def to_int16(samples: Array) -> Array:
    """Samples between -1 and 1 as 16-bit integers, clipped."""
    return np.rint(samples * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)


def from_int16(samples: Array) -> Array:
    """16-bit integers as float32 between -1 and 1."""
    return samples.astype(np.float32) / FULL_SCALE


@dataclass(frozen=True, eq=False)
class Speech:
    """Mono speech with its short pauses, free of DC and at a standard level."""

    samples: Array
    """(samples,) float32."""
    sample_rate: int
    spans: Array
    """(k, 2) start and end, in seconds of the recording, of each piece that was joined."""
    origin: tuple[str, int] | None = None
    """The recording's path and channel (-1 for all), by which its phone labels are found."""
    _resampled: dict[int, Array] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def normalised(cls, samples: Array, sample_rate: int, spans: Array) -> Self:
        """These samples at the standard level, rounded so that storing them changes nothing."""
        return cls(from_int16(to_int16(samples / (rms(samples) / LEVEL or 1))), sample_rate, spans)

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate

    def at(self, rate: int) -> Array:
        """The samples at ``rate``. Callers share the array, so they must not change it."""
        if rate not in self._resampled:
            self._resampled[rate] = resample(self.samples, from_rate=self.sample_rate, to_rate=rate)
        return self._resampled[rate]

    def cut(self, start: float, end: float) -> Self:
        """The part between two times, in seconds of speech, at an unchanged level."""
        count = len(self.samples)
        first, last = (round(min(max(t * self.sample_rate, 0), count)) for t in (start, end))
        lengths = self.spans[:, 1] - self.spans[:, 0]
        before = np.cumsum(lengths) - lengths
        # As shares of the whole, because a speed-perturbed copy is not as long as its spans.
        bounds = np.array([first, last]) / max(count, 1) * lengths.sum()
        spans = self.spans[:, :1] + (bounds - before[:, None]).clip(0, lengths[:, None])
        spans = spans[spans[:, 1] - spans[:, 0] > 0.25 / self.sample_rate]
        return type(self)(self.samples[first:last], self.sample_rate, spans)

    def to_record(self) -> dict[str, Array]:
        """Plain arrays for the cache."""
        return {
            "samples": to_int16(self.samples),
            "sample_rate": np.array([self.sample_rate]),
            "spans": self.spans,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Array]) -> Self:
        """The inverse of `to_record`."""
        return cls(from_int16(record["samples"]), int(record["sample_rate"][0]), record["spans"])
