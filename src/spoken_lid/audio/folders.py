"""Finding the recordings in a folder."""

import mimetypes
import os
from collections import deque
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from spoken_lid.audio.decoders import AUDIO_SUFFIXES, RAW_SUFFIXES
from spoken_lid.audio.recording import Recording
from spoken_lid.audio.signatures import HEAD_BYTES, refusal
from spoken_lid.core.files import AnyPath
from spoken_lid.errors import AudioError

_ALSO_SOURCE_CODE = (".ts", ".mts")


class FolderSearch(NamedTuple):
    files: list[Path]
    """The recordings, sorted."""
    unreadable: dict[Path, str]
    """Each folder or link that could not be looked into, and why. Where there are no
    recordings, so is each archive."""
    passed_over: int
    """How many files are not recordings. Hidden files are not counted."""


def find_audio(folder: AnyPath, *, headerless: bool = False) -> FolderSearch:
    """The recordings at any depth of a folder, without hidden ones.

    A file with the suffix of a recording is taken unread, so that a damaged one is reported later.
    One with an unfamiliar suffix is taken if it opens as audio, and ``headerless`` adds those named
    like `RAW_SUFFIXES`. Links are followed, but no folder is searched twice.
    """
    files, unreadable, passed_over = [], {}, []
    root, waiting = Path(os.path.realpath(folder)), deque([Path(folder)])
    searched: set[Path] = set()
    while waiting:
        current = waiting.popleft()
        try:
            real = Path(os.path.realpath(current))
            # A link to a folder above would bring in everything that lies beside this one.
            if real in searched or (searched and real in root.parents):
                continue
            searched.add(real)
            entries = sorted(current.iterdir())
        except OSError as error:
            unreadable[current] = error.strerror or str(error)
            continue
        for path in entries:
            if path.name.startswith("."):
                continue
            try:
                if path.is_dir():
                    # Links wait until last, so that a folder is found under its own name.
                    (waiting.append if path.is_symlink() else waiting.appendleft)(path)
                elif _is_recording(path, headerless):
                    files.append(path)
                elif path.exists():
                    passed_over.append(path)
                else:
                    unreadable[path] = "it is a link to something that is not there"
            except OSError as error:
                unreadable[path] = error.strerror or str(error)
    archives = {} if files else {path: why for path in passed_over if (why := _refusal(path))}
    return FolderSearch(sorted(files), unreadable | archives, len(passed_over) - len(archives))


def _refusal(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return refusal(file.read(HEAD_BYTES), path.suffix.lower())
    return ""


def _is_recording(path: Path, headerless: bool) -> bool:
    suffix = path.suffix.lower()
    if path.exists() and not path.is_file():  # reading a pipe or a device may never end
        return False
    if suffix in AUDIO_SUFFIXES and suffix not in _ALSO_SOURCE_CODE:
        return True
    if headerless and suffix in RAW_SUFFIXES:
        return True
    if suffix in text_and_picture_suffixes():
        return False
    try:
        with Recording(path).open():
            return True
    except AudioError:
        return False


@cache
def text_and_picture_suffixes() -> set[str]:
    types = mimetypes.MimeTypes().types_map[True]  # Python's own table, the same on every system
    return {suffix for suffix, kind in types.items() if kind.startswith(("text/", "image/"))}
