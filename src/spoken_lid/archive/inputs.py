"""The inputs of a job as one sequence of rows, from files, folders and corpora in any layout."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from spoken_lid.audio import AUDIO_SUFFIXES, Recording
from spoken_lid.errors import CorpusError
from spoken_lid.formats.tables import is_manifest
from spoken_lid.formats.text import escape_name

if TYPE_CHECKING:
    from spoken_lid.corpora import Listing

Row = dict[str, Any]


class Item(NamedTuple):
    recording: Recording
    fault: str
    """Why it cannot be heard, where that is known without opening it."""


@dataclass(frozen=True)
class Files:
    """Plain files, which need no pandas."""

    paths: list[str]
    unreadable: dict[str, str]
    """Folders that could not be searched, with the cause. Each is a row too."""
    columns = ("path",)
    schema = None
    is_lhotse = False

    def items(self) -> Iterator[Item]:
        for path in chain(self.unreadable, self.paths):
            yield Item(Recording(path), self.unreadable.get(path, ""))

    def rows(self) -> Iterator[Row]:
        return ({"path": escape_name(path)} for path in chain(self.unreadable, self.paths))


@dataclass(frozen=True)
class Corpus:
    """A manifest, or a folder in any layout that training takes."""

    path: Path
    listing: "Listing"
    versions: dict[Path, tuple[int, int]]
    """The size and time of each of its tables, when they were read."""

    @classmethod
    def read(cls, path: str, parameters: Mapping[str, Any]) -> Self:
        from spoken_lid.corpora import list_corpus

        tables = filter(is_manifest, _files(path)) if Path(path).is_dir() else [path]
        versions = {Path(table): _version(Path(table)) for table in tables}
        listing = list_corpus(path, _corpus_settings(parameters))
        return cls(Path(path).absolute(), listing, versions)

    @property
    def columns(self) -> list[str]:
        return self.listing.columns

    @property
    def schema(self) -> Any:
        return self.listing.schema

    @property
    def is_lhotse(self) -> bool:
        return self.listing.kind == "lhotse"

    def items(self) -> Iterator[Item]:
        return map(Item, self.listing.recordings(), self.listing.manifest["fault"])

    def rows(self) -> Iterator[Row]:
        """The rows as they were typed. Where a folder has a table in each subfolder, their
        relative paths are changed to start from the folder itself."""
        # The rows are read again here, and must still be those that were answered.
        for table, version in self.versions.items():
            if _version(table) != version:
                raise CorpusError(f"{table} changed meanwhile; run the same command again")
        column, prefix = self.listing.path_column or "", f"{self.path}{os.sep}"
        is_joined = column and self.listing.kind != "files" and self.path.is_dir()
        for row, path in zip(self.listing.rows(), self.listing.manifest["path"], strict=True):
            typed = row.get(column)
            if is_joined and typed and isinstance(typed, str) and not os.path.isabs(typed):  # noqa: PTH117
                row = row | {column: path.removeprefix(prefix)}
            yield row


def is_corpus(path: str, parameters: Mapping[str, Any], *, prefer_audio: bool) -> bool:
    """Whether a manifest or folder lists its recordings, and is not just a folder of them.

    With ``prefer_audio``, a folder that holds any audio file stands for its audio files.
    """
    if not Path(path).is_dir():
        return True
    kinds = set(map(_is_audio, _files(path)))
    if False not in kinds or (prefer_audio and True in kinds):
        return False
    from spoken_lid.corpora import has_layout

    return has_layout(path, _corpus_settings(parameters))


def _corpus_settings(parameters: Mapping[str, Any]) -> Any:
    if not parameters:
        return None  # checking them takes a noticeable time
    from spoken_lid.parameters.root import Parameters

    return Parameters().changed(parameters).corpus


def _version(path: Path) -> tuple[int, int]:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else (0, 0)


def _files(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (f"{parent}/{name}" for name in files if not name.startswith("."))


def _is_audio(name: str) -> bool:
    return f".{name.rpartition('.')[2].lower()}" in AUDIO_SUFFIXES


@dataclass(frozen=True)
class Inputs:
    """Each pass over the rows makes them anew, so that memory does not grow with their number."""

    parts: Sequence[Files | Corpus]
    select: Callable[[Recording], Iterable[Recording]]
    """The tracks and channels to hear of a row's recording."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for part in self.parts for name in part.columns))

    @property
    def schema(self) -> Any:
        """The Arrow schema, if all the parts are Parquet and have the same one."""
        first, *rest = (part.schema for part in self.parts)
        return first if all(each == first for each in rest) else None

    @property
    def is_lhotse(self) -> bool:
        return all(part.is_lhotse for part in self.parts)

    def items(self) -> Iterator[Item]:
        return (each for part in self.parts for item in part.items() for each in self._select(item))

    def rows(self) -> Iterator[tuple[Recording, Row]]:
        """For each of the `items`, its recording and the input's own row."""
        for part in self.parts:
            for item, row in zip(part.items(), part.rows(), strict=True):
                yield from ((recording, row) for recording, _ in self._select(item))

    def _select(self, item: Item) -> list[Item]:
        return [item] if item.fault else [Item(each, "") for each in self.select(item.recording)]
