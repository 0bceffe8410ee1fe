"""Audio inside a Parquet table, as Hugging Face stores it, named by "TABLE.parquet#ROW"."""

import io
import os
import re
import threading
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from spoken_lid.audio.samples import as_float, as_frames, checked_rate
from spoken_lid.core.files import AnyPath
from spoken_lid.errors import AudioError

_TABLE_ROW = re.compile(r"(.+\.(?:parquet|pq))#([0-9]+)", re.IGNORECASE | re.DOTALL)
_BATCH_ROWS = 32
_READING = threading.Lock()


def table_row(path: AnyPath) -> tuple[Path, int] | None:
    """The table and the row, counted from 0, that "TABLE.parquet#ROW" names."""
    match = _TABLE_ROW.fullmatch(os.fspath(path))
    return (Path(match[1]), int(match[2])) if match else None


def file_of(path: AnyPath) -> Path:
    """The file on disk that holds a recording: itself, or the table that it is a row of."""
    row = table_row(path)
    return row[0] if row else Path(path)


def row_bytes(table: Path, row: int) -> bytes:
    """The audio file in one row. A row of samples is given as a Wave64 file."""
    import pyarrow

    status = table.stat()
    with _READING:
        try:
            cell = _cursor(table.resolve(), status.st_size, status.st_mtime_ns).cell(row)
        except (pyarrow.ArrowException, StopIteration) as error:
            _cursor.cache_clear()
            raise AudioError("the table is damaged, or is not Parquet") from error
    if isinstance(cell, dict) and cell.get("array") and cell.get("sampling_rate"):
        samples, rate = as_float(as_frames(np.array(cell["array"]))), cell["sampling_rate"]
        soundfile.write(wav := io.BytesIO(), samples, checked_rate(rate), "FLOAT", format="W64")
        return wav.getvalue()
    if not (content := cell.get("bytes") if isinstance(cell, dict) else cell):
        raise AudioError("this row of the table holds no audio")
    return content


class _Cursor:
    """Reads a table's audio column forwards, a few rows at a time, as a row group can be huge."""

    def __init__(self, table: Path) -> None:
        import pyarrow.parquet

        self._file = pyarrow.parquet.ParquetFile(table, buffer_size=1 << 20, pre_buffer=False)
        self._column = _audio_column(self._file.schema_arrow)
        groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
        self._starts = list(accumulate((group.num_rows for group in groups), initial=0))
        self._batches: Iterator[Any] = iter(())
        self._group, self._next_row = -1, 0
        self._recent: dict[int, Any] = {}  # threads ask for rows a little out of order

    def cell(self, row: int) -> Any:
        if row >= self._starts[-1]:
            raise AudioError(f"no row {row}: the table has {self._starts[-1]}, counted from 0")
        group = bisect_right(self._starts, row) - 1
        if row not in self._recent and (group != self._group or row < self._next_row):
            self._group, self._next_row = group, self._starts[group]
            self._batches = self._file.iter_batches(
                _BATCH_ROWS, [group], [self._column], use_threads=False
            )
        while row not in self._recent:
            cells = next(self._batches).column(0)
            kept = list(self._recent.items())[-2 * _BATCH_ROWS :]
            self._recent = dict([*kept, *enumerate(cells, self._next_row)])
            self._next_row += len(cells)
        return self._recent[row].as_py()


@lru_cache(maxsize=2)
def _cursor(table: Path, size: int, modified: int) -> _Cursor:
    return _Cursor(table)


def _audio_column(schema: Any) -> str:
    """The column named "audio", else the first of audio values, else the first of bytes."""
    from pyarrow import types

    values = [
        column.name
        for column in schema
        if types.is_struct(column.type) and {"bytes", "array"} & {part.name for part in column.type}
    ]
    binary = [
        column.name
        for column in schema
        if types.is_binary(column.type) or types.is_large_binary(column.type)
    ]
    if not values + binary:
        raise AudioError("the table has no column of audio")
    return "audio" if "audio" in values + binary else (values + binary)[0]
