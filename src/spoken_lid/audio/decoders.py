"""Choosing a file's decoder, and the one that reads most: libsndfile."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import soundfile

from spoken_lid.arrays import Array
from spoken_lid.audio.stream import BLOCK_FRAMES, Stream
from spoken_lid.errors import AudioError

AUDIO_SUFFIXES = frozenset({".wav", ".flac", ".mp3", ".ogg", ".opus", ".sph"})


@contextmanager
def open_file(path: Path) -> Iterator[Stream]:
    try:
        with soundfile.SoundFile(path) as file:

            def blocks(first: int) -> Iterator[Array]:
                if first:
                    file.seek(min(first, file.frames))
                while len(block := file.read(BLOCK_FRAMES, dtype="float32", always_2d=True)):
                    yield block

            yield Stream(file.samplerate, file.channels, file.frames, blocks)
    except soundfile.LibsndfileError as error:
        raise AudioError(error.error_string) from error
