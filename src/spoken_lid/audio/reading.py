"""Files, standard input and arrays to blocks of mono samples."""

import math
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spoken_lid.audio.decoders import AUDIO_SUFFIXES, open_file
from spoken_lid.audio.samples import ChannelMixer, as_frames
from spoken_lid.audio.speech import resample
from spoken_lid.audio.stream import MAX_HOURS, Stream
from spoken_lid.core.arrays import Array
from spoken_lid.core.files import AnyPath
from spoken_lid.errors import AudioError, ParameterError

Source = AnyPath | Array
"""A path, "-" for standard input, or samples shaped (frames,) or (frames, channels)."""


class AudioInfo(NamedTuple):
    """What a file's header says."""

    sample_rate: int
    channels: int
    seconds: float


def probe(path: AnyPath) -> AudioInfo:
    """A file's rate, channels and length, decoded only if its header does not give them."""
    with _opened(path, None) as stream:
        frames = stream.frames or sum(len(block) for block in stream.blocks(0))
        return AudioInfo(stream.sample_rate, stream.channels, frames / stream.sample_rate)


def find_audio(folder: AnyPath) -> list[Path]:
    """The audio files at any depth of a folder, sorted, without hidden ones."""
    root = Path(folder)
    return sorted(
        path
        for path in root.rglob("*")
        if path.suffix.lower() in AUDIO_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(root).parts)
        and not path.is_dir()
    )


def read_blocks(
    source: Source,
    *,
    sample_rate: int | None = None,
    channel: int | None = None,
    start: float | None = None,
    end: float | None = None,
) -> Iterator[tuple[Array, int]]:
    """Stream a recording as (float32 mono samples, their rate), without resampling.

    ``sample_rate`` is that of an array; a file states its own. ``channel`` counts from 0, and
    None mixes all. ``start`` and ``end`` are seconds, and an end past the recording means its end.
    Damage may come to light only after some blocks, as an `AudioError`.
    """
    with _opened(source, sample_rate) as stream:
        rate, start = stream.sample_rate, start or 0.0
        if channel is not None and not 0 <= channel < stream.channels:
            raise AudioError(f"no channel {channel}: it has {stream.channels}, counted from 0")
        if not 0 <= start < (math.inf if end is None else end):
            raise AudioError(f"start ({start} s) must be at least 0 and before end ({end} s)")
        first = round(min(start, MAX_HOURS * 3600) * rate)
        wanted = sys.maxsize if end is None else round(min(end * rate, sys.maxsize)) - first
        mixer, count = ChannelMixer(), 0
        for block in stream.blocks(first):
            block = block[: wanted - count]
            count += len(block)
            yield mixer.mix(block if channel is None else block[:, channel, None]), rate
            if count == wanted:
                return
        if not count:
            raise AudioError(f"it ends before start ({start} s)" if first else "it has no samples")


def read_samples(
    path: AnyPath,
    *,
    sample_rate: int,
    channel: int | None = None,
    start: float | None = None,
    end: float | None = None,
) -> Array:
    """All of a file or of a stretch, pauses included, as float32 mono at ``sample_rate``."""
    blocks, rates = zip(*read_blocks(path, channel=channel, start=start, end=end), strict=True)
    return resample(np.concatenate(blocks), from_rate=rates[0], to_rate=sample_rate)


@contextmanager
def _opened(source: Source, sample_rate: int | None) -> Iterator[Stream]:
    """The source's stream. Any error inside the block is given the source's name."""
    name = "audio array"
    try:
        if not isinstance(source, str | PathLike):
            if sample_rate is None:
                raise ParameterError("give a path, or an array of samples with its sample_rate")
            yield Stream.of_array(as_frames(source), sample_rate)
        else:
            name = "standard input" if str(source) == "-" else str(source)
            with _seekable(Path(source)) as path, open_file(path) as stream:
                yield stream
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from error
    except OSError as error:
        raise AudioError(f"{name}: {error.strerror or error}") from error


@contextmanager
def _seekable(path: Path) -> Iterator[Path]:
    """The path, or a temporary copy of what comes through a pipe: most decoders must seek."""
    if str(path) != "-" and not path.is_fifo():
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, f"input{path.suffix}")
        with copy.open("wb") as file:
            if str(path) == "-":
                shutil.copyfileobj(sys.stdin.buffer, file)
            else:
                with path.open("rb") as pipe:
                    shutil.copyfileobj(pipe, file)
        yield copy
