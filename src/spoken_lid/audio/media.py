"""m4a, WebM, video and the like, through PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from spoken_lid.audio.stream import BLOCK_FRAMES, Stream, truncated
from spoken_lid.core.arrays import Array
from spoken_lid.errors import AudioError, MissingExtraError, import_extra

# Containers that hold their own audio. FFmpeg would follow a playlist to other files or to URLs.
_OPTIONS = {
    "format_whitelist": "mov,matroska,ogg,aac,amr,asf,avi,mpeg,mpegts,flv,g722,mp3",
    "protocol_whitelist": "none",
}
_INDEXED = ("mov", "matroska")  # the others' durations may be guesses
_SLACK_SECONDS = 0.5
_LEAD_IN_SECONDS = 1.0


@contextmanager
def open_media(file: BinaryIO, path: Path) -> Iterator[Stream]:
    """The first audio track of a container."""
    try:
        av = import_extra("av", extra="media", purpose=f"{path}: this format")
    except MissingExtraError as error:  # one file's fault, which must not stop the others
        raise AudioError(str(error)) from error
    file.seek(0)
    try:
        with av.open(file, container_options=_OPTIONS, metadata_errors="replace") as container:
            if not container.streams.audio:
                raise AudioError("it has no audio track")
            track = container.streams.audio[0]
            if track.codec_context is None:
                raise AudioError("its audio codec is unknown; convert it to WAV or FLAC")
            indexed = container.format.name.startswith(_INDEXED)
            seconds = (container.duration or 0) / av.time_base if indexed else 0
            yield Stream(
                track.rate,
                track.channels,
                round(seconds * track.rate) or None,
                lambda first: _blocks(av, container, track, first, seconds),
            )
    except av.FFmpegError as error:
        raise AudioError(
            f"it is truncated, damaged or not audio ({error.strerror}); copy or export it again"
        ) from error


def _blocks(av: Any, container: Any, track: Any, first: int, seconds: float) -> Iterator[Array]:
    rate, channels, layout = track.rate, track.channels, track.layout.name
    origin = 0.0
    position = None if seconds and first / rate > 2 * _LEAD_IN_SECONDS else 0
    if position is None:  # to be read off the clock of the frame that the seek lands on
        origin = next((frame.time or 0.0 for frame in container.decode(track)), 0.0)
        container.seek(int((origin + first / rate - _LEAD_IN_SECONDS) * av.time_base))
    buffer, shape = av.AudioFifo(), None

    def drained() -> Iterator[Array]:
        nonlocal position
        if buffer.samples and position is not None:
            block = buffer.read().to_ndarray().reshape(-1, channels)
            skipped, position = max(first - position, 0), position + len(block)
            if skipped < len(block):
                yield block[skipped:]

    for frame in _frames(container, track, seconds):
        if position is None:
            position = round(((frame.time or 0) - origin) * rate)
        # A broadcast or a chain of streams can change its rate or channels part way.
        if shape != (shape := (frame.format.name, frame.layout.name, frame.rate)):
            converter = av.AudioResampler("flt", layout, rate)
        for converted in converter.resample(frame):
            converted.pts = None
            buffer.write(converted)
        if buffer.samples >= BLOCK_FRAMES:
            yield from drained()
    yield from drained()


def _frames(container: Any, track: Any, seconds: float) -> Iterator[Any]:
    """The track's decoded frames. Some track must last as long as the container says."""
    reached = 0.0
    for packet in container.demux():
        if packet.pts is not None:
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index == track.index:
            yield from packet.decode()
    if reached < seconds - _SLACK_SECONDS:
        raise truncated(round(reached, 1), round(seconds, 1), "seconds")
