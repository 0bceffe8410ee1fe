"""Shorthands that read a source in one call. Their arguments are the fields of `Recording`."""

from collections.abc import Iterator

import numpy as np

from spoken_lid.audio.recording import AudioInfo, Recording, Warn
from spoken_lid.audio.sources import Source
from spoken_lid.audio.speech import Speech, resample
from spoken_lid.core.arrays import Array
from spoken_lid.parameters.audio import AudioSettings


def probe(
    source: Source,
    *,
    track: int | None = None,
    sample_rate: int | None = None,
    encoding: str | None = None,
) -> AudioInfo:
    """A recording's rate, channels and length. It is decoded only if no header gives them."""
    return Recording(source, sample_rate, track=track, encoding=encoding).probe()


def read_blocks(
    source: Source,
    *,
    sample_rate: int | None = None,
    channel: int | None = None,
    start: float | None = None,
    end: float | None = None,
    track: int | None = None,
    encoding: str | None = None,
    warn: Warn | None = None,
) -> Iterator[tuple[Array, int]]:
    """Stream a recording as (float32 mono samples, their rate), without resampling."""
    return Recording(source, sample_rate, channel, start, end, track, encoding).blocks(warn)


def read_sessions(
    source: Source,
    settings: AudioSettings,
    *,
    sample_rate: int | None = None,
    channel: int | None = None,
    start: float | None = None,
    end: float | None = None,
    track: int | None = None,
    encoding: str | None = None,
    warn: Warn | None = None,
) -> Iterator[Speech]:
    """Stream a recording's sessions: none if it has no speech."""
    recording = Recording(source, sample_rate, channel, start, end, track, encoding)
    return recording.sessions(settings, warn)


def read_samples(
    source: Source,
    *,
    sample_rate: int,
    channel: int | None = None,
    start: float | None = None,
    end: float | None = None,
    track: int | None = None,
    warn: Warn | None = None,
) -> Array:
    """All of a file or of a stretch, pauses included, as float32 mono resampled to this rate."""
    recording = Recording(source, None, channel, start, end, track)
    blocks, rates = zip(*recording.blocks(warn), strict=True)
    return resample(np.concatenate(blocks), from_rate=rates[0], to_rate=sample_rate)
