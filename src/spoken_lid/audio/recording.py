"""Where some audio is."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isnan
from typing import TYPE_CHECKING, Self

from spoken_lid.audio import Source, Speech, read_sessions
from spoken_lid.core.storage import Stored
from spoken_lid.parameters.audio import AudioSettings

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Recording(Stored):
    """A file or an array of samples, or one channel or stretch of it."""

    source: Source
    sample_rate: int | None = None
    channel: int | None = None
    start: float | None = None
    end: float | None = None

    @classmethod
    def from_manifest(cls, manifest: "pd.DataFrame") -> list[Self]:
        """One for each row."""
        rows = zip(
            *(manifest[name].tolist() for name in ("path", "channel", "start", "end")), strict=True
        )
        return [
            cls(
                path,
                None,
                channel if channel >= 0 else None,
                *(None if isnan(t) else t for t in times),
            )
            for path, channel, *times in rows
        ]

    def sessions(self, settings: AudioSettings) -> Iterator[Speech]:
        """Its speech, read as it is needed."""
        origin = None
        if isinstance(self.source, str | os.PathLike):
            origin = os.fspath(self.source), -1 if self.channel is None else self.channel
        for speech in read_sessions(settings=settings, **vars(self)):
            yield replace(speech, origin=origin)
