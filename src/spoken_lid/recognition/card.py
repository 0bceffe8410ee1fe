"""What a model says about itself."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any

import numpy as np

from spoken_lid.audio import Recording, source_digest
from spoken_lid.core.arrays import Array
from spoken_lid.core.storage import Stored
from spoken_lid.errors import AudioError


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
    language_results: dict[str, dict[str, float]] = field(default_factory=dict)
    """Each language's number of ``clips`` in the trials, and the ``accuracy`` on them."""

    def trained_on(
        self, recordings: Iterable[Recording], known: Mapping[Any, str] | None = None
    ) -> Array:
        """(recordings,) mask of those that trained the model, under any name or in any folder."""
        digests = recording_digests(recordings, known)
        return np.isin(digests, self.recordings) & (digests != 0)


def recording_digests(
    recordings: Iterable[Recording], known: Mapping[Any, str] | None = None
) -> Array:
    """(recordings,) uint64 digests of the file's bytes and the part used; 0 if there is no file.

    A digest tells whether a recording that one already has is the same. It holds nothing of the
    recording's name, speaker, language or sound.

    ``known`` has any `source_digest` already made, by path.
    """
    digest_of = cache(source_digest)  # many stretches may share a file

    def digest(recording: Recording) -> int:
        source: Any = recording.source
        if not isinstance(recording.source, str | os.PathLike | bytes):
            return 0
        try:
            content = (known or {}).get(source) or digest_of(source)
        except (AudioError, OSError):
            return 0
        # Models hold these digests, so this text must never change.
        text = f"{content} {recording.track or 0} {recording.channel or 0} "
        text += f"{recording.start or 0:.3f} {recording.end or 0:.3f}"
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])

    return np.array([digest(recording) for recording in recordings], np.uint64)
