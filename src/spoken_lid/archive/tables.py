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
from spoken_lid.archive.own_output import PARQUET_MARK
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
            _write_parquet(scratch, columns, rows, types, schema, is_ours=not table.is_input)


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
    is_ours: bool,
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    known = known or pa.schema([])
    # Of each column, the types of its values and the range of its whole numbers.
    found = {name: {types[name]} if name in types else set() for name in columns}
    ranges = dict.fromkeys(columns, (0, 0))
    if untyped := found.keys() - types.keys() - set(known.names):
        for row in rows():
            for name in untyped:
                found[name].add(type(value := row.get(name)))
                if type(value) is int:
                    ranges[name] = min(value, ranges[name][0]), max(value, ranges[name][1])
    kinds = {n: _arrow_type(found[n], *ranges[n]) for n in columns if n not in known.names}
    fields = {field.name: field for field in [*known, *map(pa.field, kinds, kinds.values())]}
    as_text = [name for name, kind in kinds.items() if kind == "string"]
    # Hugging Face's note says which column is audio, and names the classes of a numbered label.
    notes = {key: note for key, note in (known.metadata or {}).items() if key == b"huggingface"}
    schema = pa.schema(
        [fields[name] for name in columns], notes | ({PARQUET_MARK: b""} if is_ours else {})
    )
    has_audio = any("binary" in str(field.type) for field in schema)
    with pq.ParquetWriter(path, schema) as writer:
        for batch in _batches(rows(), _ROWS_WITH_AUDIO_AT_ONCE if has_audio else _ROWS_AT_ONCE):
            batch = [row | {name: _utf8(row.get(name)) for name in as_text} for row in batch]
            writer.write_table(pa.Table.from_pylist(batch, schema))


def _arrow_type(types: set[type], least: int, most: int) -> str:
    """The type that holds all these values exactly, which in the last resort is text."""
    types = types - {type(None)}
    if types == {int} and least >= -(2**63) and most < 2**63:
        return "int64"
    if types == {int} and least >= 0 and most < 2**64:
        return "uint64"
    if float in types and types <= {int, float} and max(-least, most) <= 2**53:
        return "float64"
    return "bool" if types == {bool} else "string"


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
    return value if isinstance(value, str | None) else str(value)


def _utf8(value: Any) -> bytes | None:
    return None if (text := _text(value)) is None else text.encode(errors=_ERRORS)
