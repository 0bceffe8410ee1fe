"""A recording that is put together from several files, or from several places in one."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import soxr

from spoken_lid.audio.recording import Recording
from spoken_lid.audio.samples import ChannelMixer
from spoken_lid.audio.stream import BLOCK_FRAMES, Stream, no_such_track
from spoken_lid.core.arrays import Array
from spoken_lid.errors import AudioError

_RATE_OF_SILENCE = 8000


class Piece(NamedTuple):
    """A stretch of a file, and its place in a mixture. Times are in seconds."""

    path: str
    channel: int
    """Of the file, or -1 for the mix of all."""
    start: float
    end: float
    offset: float = 0.0
    """Where it begins in the mixture."""
    into_channel: int = 0


@dataclass(frozen=True)
class Mixture(Recording):
    """The sum of its pieces, with silence where there is none. Its ``source`` only names it."""

    pieces: tuple[Piece, ...] = ()
    seconds: float = 0.0

    @classmethod
    def of_row(cls, row: Recording, pieces: str) -> Self:
        """From a manifest's row, and the JSON in its column ``pieces``."""
        parsed = tuple(Piece(*piece) for piece in json.loads(pieces))
        return cls(**vars(row), pieces=parsed, seconds=row.end or 0.0)

    @contextmanager
    def open(self) -> Iterator[Stream]:
        def blocks(first: int) -> Iterator[Array]:
            feeds = [_windows(piece, stream, first) for piece in self.pieces]
            for at in range(first, frames, BLOCK_FRAMES):
                block = np.zeros((min(BLOCK_FRAMES, frames - at), stream.channels), np.float32)
                for piece, feed in zip(self.pieces, feeds, strict=True):
                    lead, samples = next(feed, (0, block[:0, 0]))
                    heard = block[lead : lead + len(samples), piece.into_channel]
                    heard += samples[: len(heard)]
                yield block

        try:
            if self.track:
                raise no_such_track(self.track, 1)
            rate, seekable = _RATE_OF_SILENCE, True
            for path in dict.fromkeys(piece.path for piece in self.pieces):
                with Recording(path).open() as one:
                    rate, seekable = max(rate, one.sample_rate), seekable and one.seekable
            channels = 1 + max((piece.into_channel for piece in self.pieces), default=0)
            frames = round(self.seconds * rate)
            stream = Stream(rate, channels, frames, blocks, seekable=seekable)
            yield stream
        except AudioError as error:
            cause = str(error).removeprefix(f"{self.name}: ")
            raise AudioError(f"{self.name}: {cause}") from error


def _windows(piece: Piece, mixture: Stream, first: int) -> Iterator[tuple[int, Array]]:
    """For each block of the mixture from frame ``first``: where the piece begins in it, and its
    (samples,) there."""
    rate, held = mixture.sample_rate, np.zeros(0, np.float32)
    start = piece.start + max(first / rate - piece.offset, 0)
    if start + 1 / rate > piece.end:
        return
    silent_blocks, lead = divmod(max(round(piece.offset * rate) - first, 0), BLOCK_FRAMES)
    yield from [(0, held)] * silent_blocks
    channel = piece.channel if piece.channel >= 0 else None
    stretch = Recording(piece.path, channel=channel, start=start, end=piece.end)
    with stretch.open() as stream:
        resampler = soxr.ResampleStream(stream.sample_rate, rate, 1)
        for samples in map(ChannelMixer().mix, stretch.stretch(stream)):
            held = np.concatenate([held, resampler.resample_chunk(samples)])
            while len(held) > BLOCK_FRAMES - lead:
                window, held = np.split(held, [BLOCK_FRAMES - lead])
                yield lead, window
                lead = 0
        mixture.lost_seconds += stream.lost_seconds
    held = np.concatenate([held, resampler.resample_chunk(held[:0], last=True)])
    window, rest = np.split(held, [BLOCK_FRAMES - lead])
    yield from [(lead, window), (0, rest)]
