"""Writing rows of any number, a batch at a time, as CSV, Parquet or JSON lines."""

import gzip
import json
import math
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from spoken_lid.archive.destination import Destination
from spoken_lid.formats.records import Record
from spoken_lid.formats.tables import format_csv

_ROWS_AT_ONCE = 2000
_ROWS_WITH_AUDIO_AT_ONCE = 100
_ERRORS = "backslashreplace"  # for half of a surrogate pair, which JSON input may hold


def write_rows(
    table: Destination,
    columns: Sequence[str],
    rows: Callable[[], Iterable[Record]],
    types: Mapping[str, type],
    schema: Any = None,
) -> None:
    """Write a table atomically, in the format that its suffix names.

    In Parquet a column has its type in the Arrow ``schema``, or else its Python type in ``types``,
    or else the type of its values: for that, ``rows`` is called twice.
    """
    with table.writing() as scratch:
        if table.format == "json":
            _write_json_lines(scratch, rows(), compress=table.path.suffix.lower() == ".gz")
        elif table.format == "csv":
            _write_csv(scratch, columns, rows())
        else:
            _write_parquet(scratch, columns, rows, types, schema)


def _write_json_lines(path: Path, rows: Iterable[Record], *, compress: bool) -> None:
    with (gzip.open if compress else open)(path, "wb") as file:
        for row in rows:
            text = json.dumps(_plain(row), ensure_ascii=False, default=str)
            file.write(f"{text}\n".encode(errors=_ERRORS))


def _write_csv(path: Path, columns: Sequence[str], rows: Iterable[Record]) -> None:
    lines = chain([columns], ([_text(row.get(name)) or "" for name in columns] for row in rows))
    with tempfile.TemporaryFile(dir=path.parent) as body, path.open("wb") as file:
        for batch in _batches(lines, _ROWS_AT_ONCE):
            body.write(text := format_csv(batch).encode(errors=_ERRORS))
            if not text.isascii() and not file.tell():
                file.write("\ufeff".encode())  # or Excel reads UTF-8 as the local code page
        body.seek(0)
        shutil.copyfileobj(body, file)


def _write_parquet(
    path: Path,
    columns: Sequence[str],
    rows: Callable[[], Iterable[Record]],
    types: Mapping[str, type],
    known: Any,
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    known = known or pa.schema([])
    found: dict[str, set[type]] = {name: set() for name in columns if name not in known.names}
    if untyped := found.keys() - types.keys():
        for row in rows():
            for name in untyped:
                found[name].add(type(row.get(name)))
    fields, as_text = {field.name: field for field in known}, []
    for name, kinds in found.items():
        kinds = {types[name]} if name in types else kinds - {type(None)}
        kind = float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else str
        if kind not in (bool, int, float):
            as_text.append(name)
        arrow_types = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
        fields[name] = pa.field(name, arrow_types.get(kind, pa.string()))
    # Hugging Face's note says which column is audio, and names the classes of a numbered label.
    notes = {key: note for key, note in (known.metadata or {}).items() if key == b"huggingface"}
    schema = pa.schema([fields[name] for name in columns], notes)
    has_audio = any("binary" in str(field.type) for field in schema)
    with pq.ParquetWriter(path, schema) as writer:
        for batch in _batches(rows(), _ROWS_WITH_AUDIO_AT_ONCE if has_audio else _ROWS_AT_ONCE):
            batch = [row | {name: _utf8(row.get(name)) for name in as_text} for row in batch]
            writer.write_table(pa.Table.from_pylist(batch, schema))


def _batches(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    iterator = iter(items)
    return iter(lambda: list(islice(iterator, size)), [])


def _plain(value: Any) -> Any:
    """A value as JSON can hold it: without NaN or bytes."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    is_missing = isinstance(value, bytes) or (isinstance(value, float) and math.isnan(value))
    return None if is_missing else value


def _text(value: Any) -> str | None:
    if isinstance(value := _plain(value), dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value)


def _utf8(value: Any) -> bytes | None:
    return None if (text := _text(value)) is None else text.encode(errors=_ERRORS)
