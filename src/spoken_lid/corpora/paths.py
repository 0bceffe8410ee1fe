"""Finding the files of a corpus."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from spoken_lid.audio import AUDIO_SUFFIXES
from spoken_lid.core.files import AnyPath
from spoken_lid.corpora.manifest import SPLIT_NAMES
from spoken_lid.errors import CorpusError


@dataclass(frozen=True)
class Tree:
    """What a user named as a corpus: one file, or a folder with every file under it."""

    root: Path
    files: list[Path]

    @classmethod
    def at(cls, path: AnyPath) -> "Tree":
        root = absolute(path)
        if not os.path.exists(root):  # noqa: PTH110 (pathlib raises on a name that is too long)
            raise CorpusError(f"there is no corpus at {root}; name a manifest or a folder")
        return cls(root, list(_walk(root, frozenset())) if root.is_dir() else [root])

    @property
    def is_file(self) -> bool:
        return self.files == [self.root]

    @cached_property
    def audio(self) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in AUDIO_SUFFIXES]

    def siblings(self) -> "Tree":
        """The files beside the root, without going into folders."""
        return Tree(self.root.parent, sorted(self.root.parent.iterdir()))

    def named(self, pattern: str) -> list[Path]:
        """The files whose whole name fits a regular expression, in any letter case."""
        fits = re.compile(pattern, re.IGNORECASE).fullmatch
        return [file for file in self.files if fits(file.name)]

    def split_of(self, path: Path) -> str:
        """The split that a word in the names below the root stands for, as in lre07_test."""
        words = re.findall("[a-z]{3,}", str(path.relative_to(self.root)).lower())
        splits = (SPLIT_NAMES[word] for word in reversed(words) if word in SPLIT_WORDS)
        return next(splits, "train")


SPLIT_WORDS = SPLIT_NAMES.keys() - {"tr", "cal", "tst", "trn", "val"}
"""The names of splits that are not also language codes."""


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Files in order, without hidden ones and caches. Links are followed, except in a circle."""
    try:
        with os.scandir(folder) as listing:
            is_folder = {entry.name: entry.is_dir() for entry in listing}
    except OSError as error:
        raise CorpusError(f"cannot list {folder}: {error.strerror}") from error
    real = folder.resolve()
    if real in above or (above and "CACHEDIR.TAG" in is_folder):
        return
    skipped = {"__MACOSX", "lost+found", "$RECYCLE.BIN", "System Volume Information"}
    if "validated.tsv" in is_folder:
        skipped.add("clips")  # Common Voice's tables list these millions of files
    for name in sorted(is_folder.keys() - skipped):
        if not name.startswith("."):
            yield from _walk(folder / name, above | {real}) if is_folder[name] else [folder / name]


def first_line(path: Path) -> bytes:
    """How a file starts, to tell one layout from another."""
    with path.open("rb") as file:
        return file.readline(2**16)


def absolute(path: AnyPath) -> Path:
    """An absolute path that keeps its links, whose names may be the labels."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def locate(typed: str, folders: Sequence[Path]) -> str:
    """The absolute path that a typed one means, trying each folder in turn for a relative one.

    Windows separators and either Unicode form of a name are understood. A file that is nowhere
    gets its path under the first folder, for the checks to report.
    """
    slashed = os.path.expanduser(typed.strip('"').replace("\\", "/"))  # noqa: PTH111
    forms = [slashed, typed]
    if not typed.isascii():
        forms += [unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed)]
    # os.path, because pathlib is several times slower over a million rows.
    paths = (os.path.join(folder, form) for folder in folders for form in forms)  # noqa: PTH118
    found = next(filter(os.path.exists, paths), None) or f"{folders[0] / slashed}"
    return os.path.realpath(found) if ".." in found else os.path.normpath(found)
