"""NIST SPHERE: plain through libsndfile, and shorten-compressed through desphere."""

import io
import wave
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import numpy as np

from spoken_lid.audio.sndfile import open_plain
from spoken_lid.audio.stream import Stream, truncated
from spoken_lid.core.arrays import Array
from spoken_lid.errors import AudioError

MAX_SHORTEN_SAMPLES = 250_000_000
"""Over all channels, as a shorten file is decoded whole: 4 hours of a two-sided call."""
_MAX_HEADER_BYTES = 1 << 16
_REMEDY = "convert it with sph2pipe"


def open_sphere(file: BinaryIO, path: Path, size: int) -> AbstractContextManager[Stream]:
    """A SPHERE file's stream. Opening it decodes nothing."""
    import desphere

    file.seek(0)
    head = file.read(_MAX_HEADER_BYTES)
    try:
        header = desphere.SphereHeader.parse(head)
    except (desphere.DesphereError, OverflowError) as error:
        raise AudioError(f"its SPHERE header is damaged ({error})") from error
    frames, channels = header.sample_count, header.channel_count

    if "shorten" not in header.sample_coding:
        if size - header.header_size < header.expected_data_bytes:
            raise truncated(size - header.header_size, header.expected_data_bytes, "bytes")
        return open_plain(file)
    if head[header.header_size :].startswith(b"ajkg\1"):
        raise AudioError(f"shorten version 1 is not supported; {_REMEDY}")
    if frames * channels > MAX_SHORTEN_SAMPLES:
        raise AudioError(
            f"it claims {frames * channels} samples, and the limit for shorten is "
            f"{MAX_SHORTEN_SAMPLES}; {_REMEDY}"
        )

    def blocks(first: int) -> Iterator[Array]:
        samples = _unshortened(path.resolve(), size, path.stat().st_mtime_ns)
        if len(samples) < frames:
            raise truncated(len(samples), frames, "samples")
        return Stream.of_array(samples, header.sample_rate).blocks(first)

    return nullcontext(Stream(header.sample_rate, channels, frames, blocks))


@lru_cache(maxsize=1)
def _unshortened(path: Path, size: int, modified: int) -> Array:
    """(frames, channels), remembered because the other side of the call is usually read next."""
    import desphere

    try:
        wav = desphere.transcode_bytes(path.read_bytes())
    except desphere.DesphereError as error:
        raise AudioError(f"it is truncated or damaged ({error}); copy it again") from error
    with wave.open(buffer := io.BytesIO(wav)) as header:
        channels, width, count = header.getnchannels(), header.getsampwidth(), header.getnframes()
        if width != 2:
            raise AudioError(f"shorten with {8 * width}-bit samples is not supported; {_REMEDY}")
        return np.frombuffer(wav, "<i2", count * channels, buffer.tell()).reshape(-1, channels)
