"""Where some audio is, and reading it as samples or as sessions of speech."""

import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import PurePath
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spoken_lid.audio.cutter import SessionCutter
from spoken_lid.audio.decoders import AUDIO_SUFFIXES, open_stream
from spoken_lid.audio.samples import ChannelMixer, as_frames
from spoken_lid.audio.sources import (
    Source,
    is_encoded,
    is_rereadable,
    open_bytes,
    source_name,
    unwrapped,
)
from spoken_lid.audio.speech import Speech, resample
from spoken_lid.audio.stream import MAX_HOURS, Stream, no_such_track
from spoken_lid.audio.surround import SURROUND_CHANNELS, centre_or_mix
from spoken_lid.core.arrays import Array
from spoken_lid.core.storage import Stored
from spoken_lid.errors import AudioError, ParameterError
from spoken_lid.parameters.audio import AudioSettings

if TYPE_CHECKING:
    import pandas as pd

Warn = Callable[[str], object]
"""Takes each warning about a recording: a plain sentence, without the recording's name."""

_NUMBER = re.compile(r"[0-9]{1,4}(\.0)?")  # a column with gaps holds floats
_LEAST_LOSS_SECONDS = 0.04  # a frame or two, as where a stream was stopped


class AudioInfo(NamedTuple):
    """What a file's header says of one audio track."""

    sample_rate: int
    channels: int
    seconds: float


@dataclass(frozen=True)
class Recording(Stored):
    """Any `Source` of audio, or one track, channel or stretch of it."""

    source: Source
    sample_rate: int | None = None
    """Of an array or of headerless audio. Any other file states its own."""
    channel: int | None = None
    """Counted from 0. None hears all of them."""
    start: float | None = None
    end: float | None = None
    """In seconds, like ``start``. An end past the recording means its end."""
    track: int | None = None
    """Counted from 0 among the audio tracks. None hears the default one."""
    encoding: str | None = None
    """Of headerless audio: one of `ENCODINGS`."""

    @classmethod
    def from_manifest(cls, manifest: "pd.DataFrame") -> list["Recording"]:
        """One for each row."""
        columns = [manifest[name].tolist() for name in ("path", "channel", "start", "end")]
        # A column called track may as well count the songs of an album.
        tracks = map(str, manifest.get("audio_track", [""] * len(manifest)))
        recordings: list[Recording] = [
            cls(
                path,
                None,
                channel if channel >= 0 else None,
                None if math.isnan(start) else max(start, 0.0),  # a TextGrid can begin before 0
                None if math.isnan(end) else end,
                int(track.removesuffix(".0")) if _NUMBER.fullmatch(track) else None,
            )
            for path, channel, start, end, track in zip(*columns, tracks, strict=True)
        ]
        if "pieces" not in manifest:
            return recordings
        from spoken_lid.audio.mixture import Mixture  # a subclass

        rows = zip(recordings, manifest["pieces"], strict=True)
        return [Mixture.of_row(row, pieces) if pieces else row for row, pieces in rows]

    @property
    def name(self) -> str:
        """The path, or words such as "standard input". Every `AudioError` begins with it."""
        return source_name(self.source)

    def probe(self) -> AudioInfo:
        """The whole track's rate, channels and length, decoded only if no header gives them."""
        with self.open() as stream:
            if (frames := stream.known_frames()) is None:
                frames = sum(len(block) for block in stream.blocks(0))
            return AudioInfo(stream.sample_rate, stream.channels, frames / stream.sample_rate)

    def seekable_seconds(self) -> float | None:
        """The whole track's length, if it is known without decoding and stretches are cheap."""
        if not is_rereadable(self.source):
            return None
        with self.open() as stream:
            frames = stream.known_frames() if stream.seekable else None
            return frames / stream.sample_rate if frames else None

    def sessions(
        self, settings: AudioSettings, warn: Warn | None = None, stop: Event | None = None
    ) -> Iterator[Speech]:
        """Its speech, read as it is needed. Spans count from the beginning of the source.

        Another thread can set ``stop`` to end the reading early, even within hours of silence.
        """
        origin = None
        if isinstance(self.source, str | os.PathLike):
            origin = os.fspath(self.source), -1 if self.channel is None else self.channel
        blocks = takewhile(lambda _: not (stop and stop.is_set()), self.blocks(warn))
        for speech in _cut(blocks, settings):
            yield replace(speech, spans=speech.spans + (self.start or 0.0), origin=origin)

    def samples(self, sample_rate: int, warn: Warn | None = None) -> Array:
        """All of its `blocks` as (samples,), resampled to this rate."""
        blocks, rates = zip(*self.blocks(warn), strict=True)
        return resample(np.concatenate(blocks), from_rate=rates[0], to_rate=sample_rate)

    def blocks(self, warn: Warn | None = None) -> Iterator[tuple[Array, int]]:
        """Its audio as (float32 mono samples, their rate), with its pauses and at its own level.

        ``warn`` hears of other tracks before the first block, and of damage after the last.
        """
        with self.open() as stream:
            if warn and self.track is None and len(stream.track_names) > 1:
                warn(_other_tracks(stream))
            if self.channel is None and stream.channels in SURROUND_CHANNELS:
                mono = centre_or_mix(self.stretch(stream), stream.sample_rate)
            else:
                mono = map(ChannelMixer().mix, self.stretch(stream))
            for samples in mono:
                yield samples, stream.sample_rate
            if warn and stream.lost_seconds > _LEAST_LOSS_SECONDS:
                seconds = f"{stream.lost_seconds:.{2 if stream.lost_seconds < 1 else 1}f}"
                warn(f"About {seconds} s of it is damaged or missing; the rest was heard.")

    @contextmanager
    def open(self) -> Iterator[Stream]:
        """The track's stream. Any error inside the block is given the recording's name."""
        try:
            source, rate = unwrapped(self.source, self.sample_rate)
            with open_bytes(source) if is_encoded(source) else nullcontext() as file:
                if file is not None:
                    suffix = PurePath(self.name).suffix.lower()
                    # FFmpeg tells a few bare formats by their suffix, and needs no more of a name.
                    file.name = "audio" + suffix * (suffix in AUDIO_SUFFIXES)  # type: ignore[misc]
                    opened = open_stream(file, suffix, self.track, rate, self.encoding)
                else:
                    frames = as_frames(source)  # first, so that a missing value fails alone
                    if rate is None:
                        raise ParameterError("an array of samples needs its sample_rate")
                    opened = nullcontext(Stream.of_array(frames, rate))
                with opened as stream:
                    if self.track is not None and self.track != stream.track:
                        raise no_such_track(self.track, len(stream.track_names))
                    yield stream
        except AudioError as error:
            raise AudioError(f"{self.name}: {error}") from error
        except OSError as error:
            raise AudioError(f"{self.name}: {error.strerror or error}") from error

    def stretch(self, stream: Stream) -> Iterator[Array]:
        """(frames, channels) blocks of the chosen channel, from ``start`` to ``end``."""
        rate, start, end, channel = stream.sample_rate, self.start or 0.0, self.end, self.channel
        if channel is not None and not 0 <= channel < stream.channels:
            raise AudioError(f"no channel {channel}: it has {stream.channels}, counted from 0")
        if not 0 <= start < (math.inf if end is None else end):
            raise AudioError(f"start ({start} s) must be at least 0 and before end ({end} s)")
        limit = MAX_HOURS * 3600
        first = round(min(start, limit) * rate)
        wanted = sys.maxsize if end is None else round(min(end * rate, sys.maxsize)) - first
        count = 0
        for block in stream.blocks(first):
            block = block[: wanted - count]
            count += len(block)
            if count > limit * rate:
                raise AudioError(f"it lasts longer than the limit of {MAX_HOURS} hours")
            yield block if channel is None else block[:, channel, None]
            if count == wanted:
                return
        if not count:
            raise AudioError(
                f"it ends before start ({start} s)" if first else "it has no samples to read"
            )


def _cut(blocks: Iterator[tuple[Array, int]], settings: AudioSettings) -> Iterator[Speech]:
    cutter = None
    for samples, rate in blocks:
        cutter = cutter or SessionCutter(settings, rate)
        yield from cutter.push(samples)
    if cutter:
        yield from cutter.finish()


def _other_tracks(stream: Stream) -> str:
    tracks = [
        f"{index} ({name})" if name else str(index) for index, name in enumerate(stream.track_names)
    ]
    heard = tracks.pop(stream.track)
    return (
        f"It has {len(tracks) + 1} audio tracks. Track {heard} was heard, and not "
        f"{' or '.join(tracks)}; choose with --track."
    )
