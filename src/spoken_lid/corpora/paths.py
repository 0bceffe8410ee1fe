"""Finding the files of a corpus."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from spoken_lid.errors import CorpusError


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in order, without hidden files, caches and archivers' litter."""
    try:
        names = sorted(path.name for path in folder.iterdir())
    except OSError as error:
        raise CorpusError(f"cannot list {folder}: {error.strerror}") from error
    if "CACHEDIR.TAG" in names:
        return []
    return [folder / name for name in names if name[0] != "." and name != "__MACOSX"]


def walk(folder: Path) -> list[Path]:
    """Every file under a folder, in order. Links are followed, except back up the tree."""

    def files(here: Path, above: frozenset[Path]) -> Iterator[Path]:
        if (real := here.resolve()) not in above:
            for path in entries(here):
                yield from files(path, above | {real}) if path.is_dir() else [path]

    return list(files(folder, frozenset()))


def absolute(path: str | Path) -> Path:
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
