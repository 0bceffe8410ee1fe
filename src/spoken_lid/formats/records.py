"""Tables with typed values (JSON, Parquet, Arrow), as rows of text like those of a CSV file.

Audio may lie inside such a table. Its cell then becomes "SOURCE#ROW", and the audio stays unread.
pyarrow is imported on use, because ``identify`` has to start quickly.
"""

from __future__ import annotations

import gzip
import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spoken_lid.errors import CorpusError
from spoken_lid.formats.text import escape_name, read_lines

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

Record = dict[str, Any]

BATCH_ROWS = 64
"""How many rows are read at a time where they may hold audio."""

_CONTENT = ("bytes", "array")  # the fields in which a Hugging Face audio value holds its audio
_AUDIO_NAME = re.compile("audio|bytes|wav|flac|mp3|ogg|opus|sound|speech", re.IGNORECASE)


class Cells(NamedTuple):
    """A table as text."""

    source: str
    header: list[str]
    rows: Iterable[tuple[int, list[str]]]
    """Each row with the number of its line, from 1."""
    audio: str | None = None
    """The column of audio values, if there is one."""
    delimiter: str = ""


def read_json(path: Path) -> Iterator[tuple[int, Record]]:
    """The objects of a file of JSON lines or of one JSON list, perhaps gzipped, with their line."""
    number = 0
    try:
        lines = _gzipped_lines(path) if path.suffix.lower() == ".gz" else read_lines(path)
        for number, line in lines:
            if line.startswith("["):
                values = json.loads("\n".join(chain([line], (rest for _, rest in lines))))
            else:
                values = [json.loads(line)]
            if not all(isinstance(value, dict) for value in values):
                raise ValueError("this is not an object")
            yield from enumerate(values, number)
    except CorpusError:
        raise
    except (ValueError, RecursionError) as error:
        raise CorpusError(
            f"{path}, line {number}: expected one JSON object a line, or a list of objects "
            f"({getattr(error, 'msg', error)})"
        ) from error


def _gzipped_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Streamed, as such files may be far larger than the limit for text."""
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as file:
            yield from ((n, line.strip()) for n, line in enumerate(file, 1) if line.strip())
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise CorpusError(f"cannot read {path}: {error}") from error


def record_cells(source: str, records: Callable[[], Iterable[tuple[int, Record]]]) -> Cells:
    """Records, which need not all have the same keys. Nested values are left out.

    They are read twice, first for their keys, so that none need be held.
    """
    columns: dict[str, int] = {}
    audio = None

    def rows() -> Iterator[tuple[int, list[str]]]:
        nonlocal audio
        for position, (line, record) in enumerate(records()):
            cells = [""] * (len(columns) + len(record))
            for name, value in record.items():
                if _is_audio_value(name, value) and audio in (None, name):
                    audio = name
                    value = f"{source}#{position}" if _holds_audio(value) else value.get("path")
                if not isinstance(value, Mapping | list | tuple | bytes | np.ndarray):
                    cells[columns.setdefault(name, len(columns))] = _as_text(value)
            yield line, cells[: len(columns)]

    for _ in rows():
        pass
    return Cells(source, list(map(escape_name, columns)), rows(), audio)


def _is_audio_value(name: str, value: Any) -> bool:
    if isinstance(value, dict | bytes):
        has_audio = isinstance(value, bytes) or not value.keys().isdisjoint([*_CONTENT, "path"])
        return has_audio and bool(_AUDIO_NAME.search(name))
    return hasattr(value, "get_all_samples")  # the decoder that datasets gives


def _holds_audio(value: Any) -> bool:
    return not isinstance(value, dict) or any(value.get(field) is not None for field in _CONTENT)


def _as_text(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return escape_name(value).strip()
    if isinstance(value, float | np.floating):
        # pandas turns whole numbers into floats where one is missing.
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return "" if str(value) in ("None", "<NA>", "NaT") else str(value)


def audio_column(schema: pa.Schema) -> str | None:
    """The column of audio values or of audio files' bytes. One named "audio" is preferred."""
    from pyarrow import types

    def is_audio(column: pa.Field) -> bool:
        if types.is_struct(column.type):
            is_image = _features(schema).get(column.name, {}).get("_type") in ("Image", "Video")
            return not is_image and any(part.name in _CONTENT for part in column.type)
        is_binary = types.is_binary(column.type) or types.is_large_binary(column.type)
        return is_binary and bool(_AUDIO_NAME.search(column.name))

    names = [column.name for column in schema if is_audio(column)]
    return "audio" if "audio" in names else next(iter(names), None)


def arrow_cells(source: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Cells:
    """Arrow data. If the batches lack the audio column, every row is taken to hold its audio."""
    import pyarrow as pa

    audio, flat = audio_column(schema), _flat_columns(schema)
    # Hugging Face stores a class label as its number, and -1 for none.
    classes = {
        name: {"-1": ""} | {str(number): str(label) for number, label in enumerate(kind["names"])}
        for name, kind in _features(schema).items()
        if kind.get("_type") == "ClassLabel" and kind.get("names")
    }

    def text(batch: pa.RecordBatch, name: str) -> list[str]:
        cells = batch[name].cast(pa.string()).fill_null("").to_pylist()
        labels = classes.get(name, {})
        return [labels.get(cell, cell).strip() for cell in cells]

    def rows() -> Iterator[tuple[int, list[str]]]:
        first = 0
        for batch in batches:
            columns = [text(batch, name) for name in flat]
            if audio:
                inside = [f"{source}#{first + row}" for row in range(batch.num_rows)]
                is_read = audio in batch.schema.names
                columns.append(_audio_places(batch[audio], inside) if is_read else inside)
            yield from zip(count(first + 1), map(list, zip(*columns, strict=True)))
            first += batch.num_rows

    return Cells(source, [*flat, audio] if audio else flat, rows(), audio)


def _flat_columns(schema: pa.Schema) -> list[str]:
    from pyarrow import types

    return [
        column.name
        for column in schema
        if not (types.is_nested(column.type) or column.name.startswith("__index_level_"))
        and not hasattr(column.type, "storage_type")  # an extension, such as a matrix of features
        and not ("binary" in str(column.type) and column.name.lower() != "path")
    ]


def _audio_places(column: pa.Array, inside: list[str]) -> list[str]:
    """For each row, its place ``inside`` the table if it holds audio, else the path it gives."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not pa.types.is_struct(column.type):
        return inside
    parts = {part.name: pc.struct_field(column, part.name) for part in column.type}
    held = reduce(pc.or_, (parts[name].is_valid() for name in _CONTENT if name in parts))
    paths = parts["path"].to_pylist() if "path" in parts else inside
    rows = zip(held.to_pylist(), inside, paths, strict=True)
    return [place if is_held else path or "" for is_held, place, path in rows]


def _features(schema: pa.Schema) -> dict[str, dict[str, Any]]:
    """What Hugging Face says of each column."""
    stated = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = stated.get("info", {}).get("features") or {}
    return {name: kind for name, kind in features.items() if isinstance(kind, dict)}


def parquet_schema(path: Path) -> pa.Schema:
    if is_arrow(path):
        return read_arrow(path).schema
    with _parquet(path) as file:
        return file.schema_arrow


def parquet_batches(path: Path, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
    """A few rows at a time, however large the file's row groups are."""
    if is_arrow(path):
        yield from read_arrow(path).to_batches(BATCH_ROWS)
        return
    with _parquet(path) as file:
        has_audio = columns is None or audio_column(file.schema_arrow) in columns
        for group in range(file.num_row_groups):
            size = BATCH_ROWS if has_audio else 100 * BATCH_ROWS
            yield from file.iter_batches(size, [group], columns, use_threads=False)


def parquet_cells(path: Path) -> Cells:
    if is_arrow(path):
        table = read_arrow(path)
        return arrow_cells(escape_name(path), table.schema, table.to_batches())
    with _parquet(path) as file:
        schema, groups = file.schema_arrow, map(file.metadata.row_group, range(file.num_row_groups))
        audio, columns = audio_column(schema), _flat_columns(schema)
        # The file's statistics usually show that every row holds its audio, without reading any.
        statistics = [
            chunk.statistics
            for group in groups
            for chunk in map(group.column, range(group.num_columns))
            if chunk.path_in_schema in (audio, f"{audio}.bytes")
        ]
    if len(set(columns)) < len(columns):
        raise CorpusError(f"{path} has two columns of one name; rename or remove one")
    is_full = statistics and all(s and s.has_null_count and not s.null_count for s in statistics)
    wanted = [*columns, audio] if audio and not is_full else columns
    return arrow_cells(escape_name(path), schema, parquet_batches(path, wanted))


@contextmanager
def _parquet(path: Path) -> Iterator[pq.ParquetFile]:
    import pyarrow.parquet as pq

    with _reading(path, "Parquet"), path.open("rb") as file:
        yield pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)


def is_arrow(path: Path) -> bool:
    """Hugging Face's ``save_to_disk`` writes such files. They are taken wherever Parquet is."""
    return path.suffix.lower() == ".arrow"


def read_arrow(path: Path) -> pa.Table:
    """The file is mapped into memory, so that no row is read until it is used."""
    import pyarrow as pa

    with _reading(path, "Arrow"):
        file = pa.memory_map(os.fsencode(path))
        has_index = file.read_at(6, 0) == b"ARROW1"
        return (pa.ipc.open_file if has_index else pa.ipc.open_stream)(file).read_all()


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (OSError, pa.ArrowException) as error:
        reason = str(error).partition("\n")[0]
        raise CorpusError(f"cannot read {path} as {kind}: {reason}") from error
