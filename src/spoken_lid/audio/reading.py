"""Shorthands that read a source in one call. Their ``fields`` are those of `Recording`."""

from collections.abc import Iterator
from typing import Any

from spoken_lid.audio.recording import AudioInfo, Recording, Warn
from spoken_lid.audio.sources import Source
from spoken_lid.audio.speech import Speech
from spoken_lid.core.arrays import Array
from spoken_lid.parameters.audio import AudioSettings


def probe(source: Source, **fields: Any) -> AudioInfo:
    """A recording's rate, channels and length. It is decoded only if no header gives them."""
    return Recording(source, **fields).probe()


def read_blocks(
    source: Source, *, warn: Warn | None = None, **fields: Any
) -> Iterator[tuple[Array, int]]:
    """Stream a recording as (float32 mono samples, their rate), without resampling."""
    return Recording(source, **fields).blocks(warn)


def read_sessions(
    source: Source, settings: AudioSettings, *, warn: Warn | None = None, **fields: Any
) -> Iterator[Speech]:
    """Stream a recording's sessions: none if it has no speech."""
    return Recording(source, **fields).sessions(settings, warn)


def read_samples(
    source: Source, *, sample_rate: int, warn: Warn | None = None, **fields: Any
) -> Array:
    """All of a file or of a stretch, pauses included, as float32 mono resampled to this rate."""
    return Recording(source, **fields).samples(sample_rate, warn)
