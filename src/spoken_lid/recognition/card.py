"""What a model says about itself."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import numpy as np

from spoken_lid.audio.recording import Recording
from spoken_lid.core.arrays import Array
from spoken_lid.core.files import file_digest
from spoken_lid.core.storage import Stored


@dataclass
class ModelCard(Stored, tag="model_card"):
    version: str
    """Of the spoken-lid that trained it."""
    date: str
    """Of its training, as YYYY-MM-DD."""
    speech_seconds: dict[str, float]
    """Each language's training speech."""
    results: list[dict[str, Any]]
    """Rows of the table of results."""
    recordings: Annotated[Array, "_"]
    """Sorted 64-bit digests of the recordings that trained it."""
    credit: str = ""

    def trained_on(self, recordings: Iterable[Recording]) -> Array:
        """(recordings,) mask of those that trained the model, under any name or in any folder."""
        digests = recording_digests(recordings)
        return np.isin(digests, self.recordings) & (digests != 0)


def recording_digests(recordings: Iterable[Recording]) -> Array:
    """(recordings,) uint64 digests of each one's bytes, channel and stretch; 0 if unreadable.

    A digest tells whether a recording that one already has is the same. It holds nothing of the
    recording's name, speaker, language or sound.
    """
    digest_of = cache(file_digest)  # many stretches may share a file

    def digest(recording: Recording) -> int:
        try:
            content = digest_of(recording.source)
        except OSError:
            return 0
        # Models hold these digests, so this text must never change.
        stretch = f"{recording.channel or 0} {recording.start or 0:.3f} {recording.end or 0:.3f}"
        return int.from_bytes(hashlib.sha256(f"{content} {stretch}".encode()).digest()[:8])

    return np.array([digest(recording) for recording in recordings], np.uint64)
