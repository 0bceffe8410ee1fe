"""Files, folders and corpora in any layout, as one sequence of recordings with their own rows."""

import logging
import os
import pickle
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from spoken_lid.archive.own_output import is_audio, own_output, visible_files
from spoken_lid.audio import Recording, file_of, find_audio
from spoken_lid.audio.sources import is_rereadable
from spoken_lid.core.files import AnyPath, Skip
from spoken_lid.core.marks import origins
from spoken_lid.errors import AudioError, CorpusError, ParameterError
from spoken_lid.formats.records import Record
from spoken_lid.formats.tables import is_manifest
from spoken_lid.formats.text import escape_name
from spoken_lid.recognition.sources import in_memory

if TYPE_CHECKING:
    from spoken_lid.corpora.listing import Listing

logger = logging.getLogger(__name__)

EACH = "each"
_PACKED_AT_ONCE = 1000


@dataclass(frozen=True)
class Unreadable(Recording):
    """A row that is known to name no usable audio. It fails in its turn, like a damaged file."""

    fault: str = ""

    def open(self) -> NoReturn:
        raise AudioError(f"{self.name}: {self.fault}")


class Files:
    """One file, or the recordings in a folder. They need no pandas."""

    columns, schema, is_lhotse = ("path",), None, False

    def __init__(self, path: str, skip: Skip = lambda _: False, headerless: bool = False) -> None:
        self.paths = [path]
        self.origins = [] if Path(path).is_absolute() else [Path.cwd()]
        self.unreadable: dict[str, str] = {}
        """Folders that could not be searched, with the cause. Each is a row too."""
        if os.path.isdir(path):  # noqa: PTH112 (Path's raises for what it may not look at)
            found = find_audio(path, headerless=headerless)
            self.paths = [str(file) for file in found.files if not skip(file)]
            if links := len(found.files) - len(self.paths):
                logger.info("%s: passed over the links of --sort-into, %d in all.", path, links)
            self.unreadable = {str(p): why for p, why in found.unreadable.items() if not skip(p)}
            if not (self.paths or self.unreadable):
                self.unreadable[path] = "it holds no audio files"
            elif count := found.passed_over:
                others = "1 file that is" if count == 1 else f"{count:,} files that are"
                logger.info("%s: passed over %s not audio.", path, others)

    def recordings(self) -> Iterator[Recording]:
        yield from (Unreadable(path, fault=cause) for path, cause in self.unreadable.items())
        yield from map(Recording, self.paths)

    def rows(self) -> Iterator[Record]:
        return ({"path": escape_name(path)} for path in chain(self.unreadable, self.paths))


class Corpus:
    """A manifest, or a folder in any layout that training takes."""

    def __init__(self, path: str, settings: Any, skip: Skip) -> None:
        from spoken_lid.corpora.reading import list_corpus, list_pieces

        self._path = Path(path).absolute()
        self.origins = [self._path] if self._path.is_dir() else origins(self._path)
        tables = filter(is_manifest, visible_files(path)) if self._path.is_dir() else [Path(path)]
        self._versions = {table: file_version(table) for table in tables}
        try:
            self._hold(list_pieces(path, settings, skip=skip))
        except (CorpusError, OSError):  # other rows may settle what one piece leaves in doubt
            self._hold([list_corpus(path, settings, skip=skip)])
        self.schema, self.is_lhotse = self._listing.schema, self._listing.kind == "lhotse"

    @property
    def columns(self) -> list[str]:
        return self._listing.columns

    def recordings(self) -> Iterator[Recording]:
        for packed in self._packed:
            yield from pickle.loads(zlib.decompress(packed))

    def rows(self) -> Iterator[Record]:
        """The rows as they were typed. Where a folder has a table in each subfolder, their
        relative paths are changed to start from the folder itself."""
        # The rows are read again here, and must still be those that were answered.
        for table, version in self._versions.items():
            if file_version(table) != version:
                raise CorpusError(f"{table} changed meanwhile; run the same command again")
        listing, prefix = self._listing, f"{self._path}{os.sep}"
        column = listing.path_column or ""
        is_joined = column and listing.kind != "files" and self._path.is_dir()
        for row, recording in zip(listing.rows(), self.recordings(), strict=True):
            typed = row.get(column)
            if is_joined and typed and isinstance(typed, str) and not os.path.isabs(typed):  # noqa: PTH117
                row = row | {column: str(recording.source).removeprefix(prefix)}
            yield row

    def _hold(self, pieces: Iterable["Listing"]) -> None:
        """Keep the recordings compressed, which takes a few bytes for each."""
        self._packed: list[bytes] = []
        for piece in pieces:
            rows = zip(piece.recordings(), piece.manifest["fault"], strict=True)
            found = (
                Unreadable(each.source, fault=fault) if fault else each for each, fault in rows
            )
            while batch := list(islice(found, _PACKED_AT_ONCE)):
                self._packed.append(zlib.compress(pickle.dumps(batch), 1))
            self._listing = piece


@dataclass
class Collection:
    """What a user named, and which part of each file to hear. See `label_archive` for the fields.

    Each pass over it makes the recordings anew, so that they need not all be in memory.
    """

    paths: list[str]
    channel: int | str | None = None
    track: int | str | None = None
    sample_rate: int | None = None
    encoding: str | None = None
    parameters: Mapping[str, Any] | None = None
    out: Path | None = None
    """The table to be written. With none, a folder that holds audio stands for that audio, and not
    for a manifest that lies in it."""

    def __post_init__(self) -> None:
        if self.encoding and not self.sample_rate:
            raise ParameterError("--encoding needs --rate, as headerless audio does not state it")
        if self.paths.count("-") > 1:
            raise ParameterError("standard input can be read only once")
        self._settings = _corpus_settings(self.parameters) if self.parameters else None
        self._divided: dict[Recording, list[Recording]] = {}
        self.parts = list(map(self._read, self.paths))

    def __iter__(self) -> Iterator[Recording]:
        return self.recordings()

    def __len__(self) -> int:
        return sum(1 for _ in self.recordings())

    @property
    def is_lhotse(self) -> bool:
        return all(part.is_lhotse for part in self.parts)

    @property
    def origins(self) -> list[Path]:
        """Where the relative paths in the `rows` start. Where the parts disagree there is no
        answer, as one path could lead to a different recording from each."""
        first, *others = [part.origins for part in self.parts if part.origins] or [[]]
        return first if all(each == first for each in others) else []

    @property
    def own_columns(self) -> list[str]:
        """The names in the `rows`, in order."""
        return list(dict.fromkeys(name for part in self.parts for name in part.columns))

    def recordings(self) -> Iterator[Recording]:
        wholes = chain.from_iterable(part.recordings() for part in self.parts)
        return chain.from_iterable(map(self._select, wholes))

    def rows(self) -> Iterator[tuple[Recording, Record]]:
        """Each of the `recordings`, with the input's own row."""
        for part in self.parts:
            for whole, row in zip(part.recordings(), part.rows(), strict=True):
                yield from ((recording, row) for recording in self._select(whole))

    def refuse_missing(self) -> None:
        """A mistyped folder, or a drive that is not mounted, must not empty a finished table."""
        if not any(path == "-" or file_of(path).exists() for path in self.paths):
            raise ParameterError(f"there is no file or folder {' or '.join(self.paths[:3])}")
        for path, part in zip(self.paths, self.parts, strict=True):
            if isinstance(part, Files) and path in part.unreadable:
                raise CorpusError(f"{path}: {part.unreadable[path]}")

    def _read(self, path: str) -> Files | Corpus:
        if not os.path.isdir(path):  # noqa: PTH112
            return (
                Corpus(path, self._settings, lambda _: False) if is_manifest(path) else Files(path)
            )
        skip = own_output(path, self.out)
        are_audio = {is_audio(file) for file in visible_files(path) if not skip(file)}
        if False in are_audio and (self.out or True not in are_audio):
            from spoken_lid.corpora import has_layout

            if has_layout(path, self._settings, skip=skip):
                _refuse_own_list(self.out, path, skip)
                return Corpus(path, self._settings, skip)
        return Files(path, skip, bool(self.encoding))

    def _select(self, whole: Recording) -> list[Recording]:
        """The chosen tracks and channels of a file. Any that its row names come first."""
        if whole in self._divided:
            return self._divided[whole]
        counts = EACH in (self.channel, self.track)
        rate, encoding = whole.sample_rate or self.sample_rate, whole.encoding or self.encoding
        file = replace(whole, sample_rate=rate, encoding=encoding)
        with suppress(OSError):  # reported in its turn
            if counts and not isinstance(file, Unreadable) and not is_rereadable(file.source):
                file = replace(file, source=in_memory(file.source))
        tracks = _choose(file, "track", self.track)
        parts = [each for track in tracks for each in _choose(track, "channel", self.channel)]
        return self._divided.setdefault(whole, parts) if counts else parts  # counting opens it


def file_version(path: AnyPath) -> tuple[int, int]:
    """The size and modification time of the file that holds a recording or a table."""
    try:
        status = file_of(path).stat()
    except (OSError, ValueError):
        return 0, 0
    return status.st_size, status.st_mtime_ns


def _choose(recording: Recording, part: str, choice: int | str | None) -> list[Recording]:
    """The recording with its "track" or "channel" set to the choice, or to each in turn."""
    if choice is None or getattr(recording, part) is not None:
        return [recording]
    numbers: Iterable[Any] = [choice]
    if choice == EACH:
        try:
            with recording.open() as stream:
                numbers = range(stream.channels if part == "channel" else len(stream.track_names))
        except AudioError:
            return [recording]  # its error is reported in its turn
    return [replace(recording, **{part: number}) for number in numbers]


def _corpus_settings(parameters: Mapping[str, Any]) -> Any:
    from spoken_lid.parameters.root import Parameters  # a noticeable time to import

    if other := next((key for key in parameters if not key.startswith("corpus.")), None):
        raise ParameterError(f"identify takes only the corpus.* parameters, and not {other}")
    return Parameters().changed(parameters).corpus


def _refuse_own_list(out: Path | None, folder: str, skip: Skip) -> None:
    """It would come to be taken for our output, and the user's columns would be lost."""
    if out and out.exists() and Path(folder).resolve() in out.resolve().parents and not skip(out):
        raise ParameterError(
            f"{out} may list the recordings of {folder}; to label it in place, name it instead of "
            "the folder, or else choose another name"
        )
