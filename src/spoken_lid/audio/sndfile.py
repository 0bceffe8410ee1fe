"""The formats that libsndfile decodes, and the damage that it would pass over in silence."""

import os
import re
import struct
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Any, BinaryIO

import soundfile

from spoken_lid.audio.stream import BLOCK_FRAMES, Stream, truncated
from spoken_lid.core.arrays import Array
from spoken_lid.errors import AudioError

_UNKNOWN_FRAMES = 2**63 - 1
_SLACK_BYTES = 64  # many writers miscount by the size of a header
_SLACK_SECONDS = 0.1
_MAX_WAV_CHUNKS = 1000
_MAX_OGG_PAGE = 65_307
_GSM_FRAME_BYTES = 33

# What FFmpeg, SoX, arecord and GStreamer write for a length when they cannot seek back to it.
_WAV_PLACEHOLDERS = (0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000, 0x7FFF0000)
_LOGGED_SIZE = re.compile(r"(?:riff|form|data)(?: size)? *: (\d+) \(should be (\d+)\)", re.I)


class _SequentialFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which restarts a compressed stream.
        return False


@contextmanager
def open_plain(file: BinaryIO, start: int = 0, **layout: Any) -> Iterator[Stream]:
    """Decode an unbuffered file from byte ``start``. ``layout`` describes one with no header."""
    if seekable := file.seekable():
        file.seek(start)
    try:
        # A descriptor: given a name, libsndfile guesses the format from it, and given an object,
        # it takes Ctrl-C for the end of the file.
        with _SequentialFile(os.dup(file.fileno()), **layout) as sound:
            _check_logged_sizes(sound)
            frames = sound.frames if seekable and sound.frames < _UNKNOWN_FRAMES else None
            yield Stream(
                sound.samplerate, sound.channels, frames, lambda at: _blocks(sound, at, frames)
            )
    except soundfile.LibsndfileError as error:
        cause = error.error_string.removeprefix("Error : ").rstrip(".")
        raise AudioError(
            f"it is truncated or damaged ({cause}); copy or export it again"
        ) from error


@contextmanager
def open_unsized(file: BinaryIO, start: int, **layout: Any) -> Iterator[Stream]:
    """Decode from byte ``start`` to the very end: through a pipe, where no length is assumed."""
    output, intake = os.pipe()
    enough = threading.Event()

    def feed() -> None:
        with os.fdopen(intake, "wb") as pipe:
            file.seek(start)
            while not enough.is_set() and (data := file.read(1 << 16)):
                pipe.write(data)

    with os.fdopen(output, "rb", buffering=0) as pipe, ThreadPoolExecutor(1) as pool:
        feeding = pool.submit(feed)
        try:
            with open_plain(pipe, **layout) as stream:
                yield stream
        finally:
            enough.set()
            pipe.read()
        feeding.result()


def open_wav(file: BinaryIO, size: int) -> AbstractContextManager[Stream]:
    """A WAV file that is whole, or that was written to a pipe and so has no true length."""
    start = 12
    for _ in range(_MAX_WAV_CHUNKS):
        file.seek(start)
        name, claimed = struct.unpack("<4sI", file.read(8).ljust(8, b"\0"))
        start += 8
        if name == b"data" or start >= size:
            break
        start += claimed + claimed % 2
    if name != b"data":
        return open_plain(file)
    if not claimed and file.read(4) not in (b"", b"LIST", b"id3 "):
        return _open_unfinished_wav(file, start)
    # Writers round the placeholder down to whole frames, or take the header's length off it.
    placeholder = any(mark - claimed in (0, 1, 2, 3, 4, 36, 37, 44) for mark in _WAV_PLACEHOLDERS)
    if claimed > size - start + _SLACK_BYTES and not placeholder:
        raise truncated(size - start, claimed, "bytes")
    return open_plain(file)


def open_headerless(file: BinaryIO, size: int, subtype: str) -> AbstractContextManager[Stream]:
    """Raw GSM, mu-law or A-law, which by convention are 8 kHz mono."""
    if subtype == "GSM610":
        file.seek(0)
        if any(byte >> 4 != 0xD for byte in file.read(4096)[::_GSM_FRAME_BYTES]):
            raise AudioError("it is not GSM 06.10 audio, though its name says so")
        if size % _GSM_FRAME_BYTES:
            raise AudioError("it is truncated (its last frame is cut); copy or export it again")
    return open_plain(file, format="RAW", subtype=subtype, samplerate=8000, channels=1)


def is_plain_ogg(file: BinaryIO, size: int) -> bool:
    """Whether an Ogg file is one Vorbis or Opus stream: of several, libsndfile reads the first."""
    file.seek(0)
    first = file.read(64)
    file.seek(max(size - _MAX_OGG_PAGE, 0))
    tail = file.read()
    last = tail[max(tail.rfind(b"OggS\0"), 0) :]
    # Live recorders often omit the end-of-stream flag, so only a broken page shows a cut.
    if len(last) < 27 or len(last) < 27 + last[26] + sum(last[27 : 27 + last[26]]):
        raise AudioError("it is truncated (its last page is cut); copy or export it again")
    return first[14:18] == last[14:18] and (b"OpusHead" in first or b"\1vorbis" in first)


def _open_unfinished_wav(file: BinaryIO, start: int) -> AbstractContextManager[Stream]:
    """The samples behind a header whose length was left at zero."""
    file.seek(0)
    try:
        with soundfile.SoundFile(os.dup(file.fileno())) as sound:
            layout = {key: getattr(sound, key) for key in ("subtype", "samplerate", "channels")}
    except soundfile.LibsndfileError as error:
        raise AudioError(f"its header is damaged ({error.error_string})") from error
    if not layout["subtype"].startswith(("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")):
        raise AudioError("its header was never finished; export it again")
    return open_unsized(file, start, format="RAW", endian="LITTLE", **layout)


def _check_logged_sizes(sound: soundfile.SoundFile) -> None:
    """libsndfile shortens a cut file to what is there, and says so only in its log."""
    if sound.format in ("AIFF", "AU", "RF64", "W64"):
        for claimed, found in _LOGGED_SIZE.findall(sound.extra_info):
            placeholder = int(claimed) >> 16 in (0x7F00, 0xFFFF) or int(claimed) >= 2**62
            if int(claimed) > int(found) + _SLACK_BYTES and not placeholder:
                raise truncated(int(found), int(claimed), "bytes")


def _blocks(sound: soundfile.SoundFile, first: int, frames: int | None) -> Iterator[Array]:
    if frames is not None and first >= frames:
        return
    can_seek = first and frames and soundfile.SoundFile.seekable(sound)
    position = sound.seek(first) if can_seek else 0
    while len(block := sound.read(BLOCK_FRAMES, dtype="float32", always_2d=True)):
        if position + len(block) > first:
            yield block[max(first - position, 0) :]
        position += len(block)
    if frames and position < frames - _SLACK_SECONDS * sound.samplerate:
        raise truncated(position, frames, "samples")
