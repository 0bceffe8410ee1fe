"""Plain samples and FLAC through libsndfile, which reads them faster than FFmpeg does."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import soundfile

from spoken_lid.audio.media import open_media
from spoken_lid.audio.stream import BLOCK_FRAMES, Stream
from spoken_lid.core.arrays import Array

_PLAIN_SUBTYPES = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")
_UNKNOWN_FRAMES = 2**63 - 1
_SLACK_BYTES = 64  # many writers miscount by the size of a header
# The top 16 bits of what FFmpeg, SoX, arecord and GStreamer give as the length in a pipe.
_PLACEHOLDERS = (0x7F00, 0x7FFF, 0x8000, 0xFFFF)
_LOGGED_SIZE = re.compile(r"(?:riff|form|data)(?: size)? *: (\d+) \(should be (\d+)\)", re.I)


class _SequentialFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which restarts a compressed stream.
        return False


@contextmanager
def open_plain(file: BinaryIO) -> Iterator[Stream]:
    """The stream of an unbuffered file. FFmpeg takes over where it is lossy or damaged."""
    file.seek(0)
    try:
        # A descriptor: given a name, libsndfile guesses the format from it, and given an object,
        # it takes Ctrl-C for the end of the file.
        sound = _SequentialFile(os.dup(file.fileno()))
    except soundfile.LibsndfileError:
        pass
    else:
        with sound:
            is_plain = sound.subtype.startswith(_PLAIN_SUBTYPES)
            if is_plain and 0 < sound.frames < _UNKNOWN_FRAMES:
                stream: Stream = Stream(
                    sound.samplerate,
                    sound.channels,
                    sound.frames,
                    lambda first: _blocks(file, sound, stream, first),
                )
                yield stream
                return
    with open_media(file) as stream:
        yield stream


def _blocks(
    file: BinaryIO, sound: soundfile.SoundFile, stream: Stream, position: int
) -> Iterator[Array]:
    if position >= sound.frames:
        return
    try:
        if position:
            sound.seek(position)
        while len(block := sound.read(BLOCK_FRAMES, dtype="float32", always_2d=True)):
            position += len(block)
            yield block
    except soundfile.LibsndfileError:  # it stops at a bad FLAC frame, where FFmpeg goes on
        with open_media(file) as rest:
            for block in rest.blocks(position):
                position += len(block)
                stream.lost_seconds = rest.lost_seconds
                yield block
    stream.lost_seconds += max(_claimed_frames(sound) - position, 0) / sound.samplerate


def _claimed_frames(sound: soundfile.SoundFile) -> float:
    """libsndfile shortens a cut file to what is there, and says so only in its log."""
    for sizes in _LOGGED_SIZE.findall(sound.extra_info):
        claimed, found = map(int, sizes)
        if found + _SLACK_BYTES < claimed < 2**62 and claimed >> 16 not in _PLACEHOLDERS:
            return sound.frames * claimed / max(found, 1)
    return sound.frames
