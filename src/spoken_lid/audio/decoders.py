"""Choosing a file's decoder by its content. Only headerless files go by their names."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO

from spoken_lid.audio import mp3, sndfile
from spoken_lid.audio.media import open_media
from spoken_lid.audio.sphere import open_sphere
from spoken_lid.audio.stream import Stream
from spoken_lid.errors import AudioError

_HEADERLESS = {".gsm": "GSM610", ".ul": "ULAW", ".ulaw": "ULAW", ".al": "ALAW", ".alaw": "ALAW"}
_PLAIN = ".wav .rf64 .w64 .flac .mp3 .ogg .oga .opus .sph .nist .aif .aiff .aifc .au .caf"
_MEDIA = ".m4a .m4b .aac .amr .wma .g722 .3gp .mp4 .m4v .mov .webm .mka .mkv .avi .ogv .mpg .wmv"
AUDIO_SUFFIXES = frozenset([*_PLAIN.split(), *_HEADERLESS, *_MEDIA.split()])

_SNDFILE_MAGIC = re.compile(rb"RIFX|RF64|riff|FORM|\.snd|caff|fLaC")
_MEDIA_MAGIC = re.compile(
    rb"....(ftyp|moov|mdat|wide)|\x1a\x45\xdf\xa3|#!AMR|RIFF....AVI |\x30\x26\xb2\x75|FLV|OggS",
    re.DOTALL,
)


@contextmanager
def open_file(path: Path) -> Iterator[Stream]:
    """A local file's stream. Errors give the cause, and leave naming the file to the caller."""
    if path.is_dir():
        raise AudioError("it is a folder, not a recording")
    with path.open("rb", buffering=0) as file, _decoder(file, path) as stream:
        yield stream


def _decoder(file: BinaryIO, path: Path) -> AbstractContextManager[Stream]:
    size, suffix, head = os.fstat(file.fileno()).st_size, path.suffix.lower(), file.read(64)
    if not size:
        raise AudioError("the file is empty")
    if head.startswith(b"NIST_1A"):
        return open_sphere(file, path, size)
    if head.startswith(b"RIFF") and head[8:12] == b"WAVE":
        return sndfile.open_wav(file, size)
    if head.startswith(b"OggS") and sndfile.is_plain_ogg(file, size):
        return sndfile.open_plain(file)
    if _SNDFILE_MAGIC.match(head):
        return sndfile.open_plain(file)
    if _MEDIA_MAGIC.match(head):
        return open_media(file, path)
    if suffix in _HEADERLESS:
        return sndfile.open_headerless(file, size, _HEADERLESS[suffix])
    if suffix in _MEDIA.split() or suffix == ".mp2":
        return open_media(file, path)
    if (start := mp3.first_frame(file)) is not None:
        return mp3.open_mp3(file, start, size)
    if head.startswith(b"ID3") and suffix == ".flac":
        return sndfile.open_plain(file)
    if head.startswith(b"version https://git-lfs"):
        raise AudioError("it is a Git LFS pointer, not audio; run git lfs pull")
    raise AudioError("it is not audio in a known format, or is damaged; convert it to WAV or FLAC")
