"""What a layout is asked to read, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Literal, NamedTuple

import pandas as pd

from spoken_lid.audio import Recording
from spoken_lid.corpora.manifest import build_manifest
from spoken_lid.corpora.paths import Tree
from spoken_lid.corpora.splits import drop_leaks
from spoken_lid.formats.records import Record
from spoken_lid.parameters.corpus import CorpusSettings

_CHUNK_ROWS = 1000


class Request(NamedTuple):
    tree: Tree
    settings: CorpusSettings
    labelled: bool
    """Whether each row needs a language. If not, no row of the input may be left out."""

    def without_leaks(self, manifest: pd.DataFrame) -> pd.DataFrame:
        """Mend the splits of a published corpus, which its users cannot be asked to do."""
        return drop_leaks(manifest) if self.labelled else manifest


@dataclass(frozen=True)
class Listing:
    """A corpus's manifest, with the input's own rows, so that results can be written beside them.

    The manifest's column ``fault`` says why a row names no usable audio, and is "" for the others.
    """

    manifest: pd.DataFrame
    kind: Literal["files", "text", "json", "parquet", "lhotse"] = "files"
    """The form of the input's rows. A layout of "files" has none of its own."""
    own_rows: Callable[[], Iterable[Record]] | None = None
    path_column: str | None = "path"
    """The input's name for the column of paths, if it has one."""
    schema: Any = None
    """The ``pyarrow.Schema`` of a Parquet file or a ``datasets.Dataset``."""
    memory_column: str | None = None
    """The column of a table in memory that holds audio."""
    lines: Sequence[int] | None = None
    """The line of each row, if they all come from one table."""

    @classmethod
    def joined(cls, parts: Sequence["Listing"]) -> "Listing":
        """One after another. Tables of different forms have no rows of their own in common."""
        if len(parts) == 1:
            return parts[0]
        manifest = build_manifest(pd.concat([part.manifest for part in parts]))
        if (
            len({(part.kind, part.path_column) for part in parts}) > 1
            and not parts[0].memory_column
        ):
            return cls(manifest)
        schemas = [part.schema for part in parts]
        return replace(
            parts[0],
            manifest=manifest,
            lines=None,
            own_rows=lambda: chain.from_iterable(part.rows() for part in parts),
            schema=schemas[0] if all(schema == schemas[0] for schema in schemas) else None,
        )

    @cached_property
    def columns(self) -> list[str]:
        """The names in `rows`, in order."""
        if self.schema is not None:
            return self.schema.names
        return list(dict.fromkeys(chain.from_iterable(self.rows())))

    def rows(self) -> Iterator[Record]:
        """The input's own row for each row of the manifest, read as it is needed."""
        return iter(self.own_rows()) if self.own_rows else self._manifest_rows()

    def recordings(self) -> Iterator[Recording]:
        """One for each row of the manifest. Audio in memory is not copied."""
        recordings = chain.from_iterable(map(Recording.from_manifest, _chunks(self.manifest)))
        if self.memory_column is None:
            return recordings
        values = (row[self.memory_column] for row in self.rows())
        return (
            replace(recording, source=value) if is_in_memory(recording.name) else recording
            for recording, value in zip(recordings, values, strict=True)
        )

    def _manifest_rows(self) -> Iterator[Record]:
        """The manifest's columns that say anything."""
        table = self.manifest.drop(columns="fault", errors="ignore")
        defaults = {"split": "train", "recording": table["path"], "channel": -1}
        told = [n for n in table if (table[n].notna() & (table[n] != defaults.get(n, ""))).any()]
        for chunk in _chunks(table[told]):
            yield from chunk.astype(object).where(chunk.notna(), None).to_dict("records")


IN_MEMORY = "the table"
"""What messages call a table in memory. A row that holds audio has the path "the table#ROW"."""


def is_in_memory(path: str) -> bool:
    return path.startswith(IN_MEMORY)


def _chunks(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (table.iloc[first : first + _CHUNK_ROWS] for first in range(0, len(table), _CHUNK_ROWS))
