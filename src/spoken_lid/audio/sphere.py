"""NIST SPHERE: plain through libsndfile, and shorten-compressed through desphere."""

import io
import wave
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import BinaryIO

import numpy as np

from spoken_lid.audio.sndfile import open_plain
from spoken_lid.audio.stream import Stream
from spoken_lid.core.arrays import Array
from spoken_lid.errors import AudioError

MAX_SHORTEN_SAMPLES = 250_000_000
"""Over all channels, as a shorten file is decoded whole: 4 hours of a two-sided call."""
_MAX_HEADER_BYTES = 1 << 16
_REMEDY = "convert it with sph2pipe"


def open_sphere(file: BinaryIO) -> Stream:
    """A SPHERE file's stream. Opening it decodes nothing."""
    import desphere

    file.seek(0)
    head = file.read(_MAX_HEADER_BYTES)
    try:
        header = desphere.SphereHeader.parse(head)
    except (desphere.DesphereError, OverflowError) as error:
        raise AudioError(f"its SPHERE header is damaged ({error})") from error
    frames, channels = header.sample_count, header.channel_count

    if "shorten" in header.sample_coding:
        if head[header.header_size :].startswith(b"ajkg\1"):
            raise AudioError(f"shorten version 1 is not supported; {_REMEDY}")
        if frames * channels > MAX_SHORTEN_SAMPLES:
            raise AudioError(
                f"it claims {frames * channels} samples, and the limit for shorten is "
                f"{MAX_SHORTEN_SAMPLES}; {_REMEDY}"
            )

    def blocks(first: int) -> Iterator[Array]:
        with _samples(file, header.sample_coding, header.sample_rate) as present:
            yield from present.blocks(first)
            stream.lost_seconds = max(frames - (present.frames or 0), 0) / stream.sample_rate

    stream = Stream(header.sample_rate, channels, frames, blocks)
    return stream


def _samples(file: BinaryIO, coding: str, sample_rate: int) -> AbstractContextManager[Stream]:
    """The samples that the file holds, which may be fewer than its header says."""
    if "shorten" not in coding:
        return open_plain(file)
    file.seek(0)
    return nullcontext(Stream.of_array(_unshortened(file.read()), sample_rate))


@lru_cache(maxsize=1)
def _unshortened(content: bytes) -> Array:
    """(frames, channels), remembered because the other side of the call is usually read next."""
    import desphere

    try:
        wav = desphere.transcode_bytes(content)
    except desphere.DesphereError as error:
        raise AudioError(f"it is truncated or damaged ({error}); copy it again") from error
    with wave.open(buffer := io.BytesIO(wav)) as header:
        channels, width, count = header.getnchannels(), header.getsampwidth(), header.getnframes()
        if width != 2:
            raise AudioError(f"shorten with {8 * width}-bit samples is not supported; {_REMEDY}")
        return np.frombuffer(wav, "<i2", count * channels, buffer.tell()).reshape(-1, channels)
