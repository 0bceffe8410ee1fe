"""Finding the files of a corpus."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from spoken_lid.audio import AUDIO_SUFFIXES
from spoken_lid.core.files import AnyPath, Skip
from spoken_lid.core.marks import is_our_link
from spoken_lid.corpora.manifest import SPLIT_NAMES
from spoken_lid.errors import CorpusError
from spoken_lid.formats.text import escape_name, unescape_name


@dataclass(frozen=True)
class Tree:
    """What a user named as a corpus: one file, or a folder with every file under it."""

    root: Path
    files: list[Path]
    unreadable: dict[Path, str] = field(default_factory=dict)
    """Each folder or link under the root that could not be looked into, and why."""

    @classmethod
    def at(cls, path: AnyPath, skip: Skip | None = None) -> "Tree":
        root = absolute(path)
        if not os.path.exists(root):  # noqa: PTH110 (pathlib raises on a name that is too long)
            raise CorpusError(f"there is no corpus at {root}; name a manifest or a folder")
        if not root.is_dir():
            return cls(root, [root])
        # A link to a folder above would bring in everything that lies beside the corpus.
        unreadable: dict[Path, str] = {}
        files = _walk(root, frozenset(root.resolve().parents), unreadable, is_root=True)
        wanted = [file for file in files if not (skip and skip(file))]
        return cls(root, _without_sorted_links(root, wanted), unreadable)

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
        return split_in_name(str(path.relative_to(self.root)))


SPLIT_WORDS = SPLIT_NAMES.keys() - {"tr", "cal", "tst", "trn", "val"}
"""The names of splits that are not also language codes."""
NOT_A_SPLIT = (
    "Not taken for a split, as it may be a speaker: %s. A split has a train folder beside it"
)

_NEVER_DATA = {
    *("__MACOSX", "lost+found", "$RECYCLE.BIN", "System Volume Information", "@eaDir"),
    "spoken-lid-work",
}
_WORK_FOLDERS = {"cache", "experiments"}  # what a run makes in its data_dir


def split_in_name(name: str, default: str = "train") -> str:
    """The split that the last fitting word of a name stands for."""
    words = re.findall("[a-z]{3,}", name.lower())
    # "val" is also a language's code, but not where it stands for a whole table or directory.
    splits = (SPLIT_NAMES[word] for word in reversed(words) if word in SPLIT_WORDS or word == "val")
    return next(splits, default)


def _walk(
    folder: Path, above: frozenset[Path], unreadable: dict[Path, str], is_root: bool = False
) -> Iterator[Path]:
    """Files in order, without hidden ones and caches. Links are followed, except in a circle."""
    try:
        with os.scandir(f"{folder}/.") as listing:  # the dot needs leave to enter, not only to list
            entries = {entry.name: entry for entry in listing}
    except OSError as error:
        unreadable[folder] = error.strerror or str(error)
        return
    real = folder.resolve()
    if real in above or (not is_root and "CACHEDIR.TAG" in entries):
        return
    skipped = _NEVER_DATA | (_WORK_FOLDERS if entries.keys() >= _WORK_FOLDERS else set())
    if "validated.tsv" in entries:
        skipped.add("clips")  # Common Voice's tables list these millions of files
    for name in sorted(entries.keys() - skipped):
        path, is_link = folder / name, entries[name].is_symlink()
        if name.startswith("."):
            continue
        if is_link and not path.suffix and not os.path.exists(path):  # noqa: PTH110
            unreadable[path] = "it is a link to something that is not there"
        elif os.path.isdir(path) if is_link else entries[name].is_dir():  # noqa: PTH112
            yield from _walk(path, above | {real}, unreadable)
        else:
            yield path


def _without_sorted_links(root: Path, files: list[Path]) -> list[Path]:
    """A link of ``--sort-into`` to a file that is here anyway repeats it under a guessed label.

    Loose files that were sorted into the root itself have no other label, so those links stay.
    """
    if not (links := set(filter(is_our_link, files))):
        return files
    originals = {os.path.realpath(file): file for file in files if file not in links}

    def is_repeat(link: Path) -> bool:
        original = originals.get(os.path.realpath(link))
        return original is not None and not original.parent == link.parent.parent == root

    return [file for file in files if not (file in links and is_repeat(file))]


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
    forms = [slashed, typed, unescape_name(typed)]
    if not typed.isascii():
        forms += [unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed)]
    # os.path, because pathlib is several times slower over a million rows.
    paths = (os.path.join(folder, form) for folder in folders for form in forms)  # noqa: PTH118
    found = next(filter(os.path.exists, paths), None) or os.path.join(folders[0], slashed)  # noqa: PTH118
    climbs = ".." in found and "\0" not in found
    return escape_name(os.path.realpath(found) if climbs else os.path.normpath(found))
