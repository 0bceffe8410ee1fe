"""Audio inside a Parquet or Arrow table, as Hugging Face stores it: "TABLE.parquet#ROW"."""

import io
import os
import re
import threading
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from spoken_lid.audio.samples import as_float, as_frames, checked_rate
from spoken_lid.core.files import AnyPath
from spoken_lid.errors import AudioError, CorpusError
from spoken_lid.formats.records import audio_column, is_arrow, read_arrow
from spoken_lid.formats.text import unescape_name

_TABLE_ROW = re.compile(r"(.+\.(?:parquet|pq|arrow))#([0-9]+)", re.IGNORECASE | re.DOTALL)
_BATCH_ROWS = 32
_PER_THREAD = threading.local()  # threads work through different runs of rows


def table_row(path: AnyPath) -> tuple[Path, int] | None:
    """The table and the row, counted from 0, that "TABLE.parquet#ROW" names."""
    match = _TABLE_ROW.fullmatch(os.fspath(path))
    return (Path(match[1]), int(match[2])) if match else None


def file_of(path: AnyPath) -> Path:
    """The file on disk that holds a recording: itself, or the table that it is a row of."""
    row = table_row(path)
    return Path(unescape_name(row[0] if row else path))


def row_bytes(table: Path, row: int) -> bytes:
    """The audio file in one row. A row of samples is given as a Wave64 file."""
    import pyarrow

    status = table.stat()
    version = table.resolve(), status.st_size, status.st_mtime_ns
    try:
        if getattr(_PER_THREAD, "version", None) != version:
            cells = _arrow_cells(table) if is_arrow(table) else _Cursor(table)
            _PER_THREAD.cells, _PER_THREAD.version = cells, version
        if row >= (count := len(_PER_THREAD.cells)):
            raise AudioError(f"no row {row}: the table has {count}, counted from 0")
        cell = _PER_THREAD.cells[row].as_py()
    except (pyarrow.ArrowException, CorpusError, StopIteration) as error:
        _PER_THREAD.version = None
        raise AudioError("the table is damaged, or is not Parquet or Arrow") from error
    if isinstance(cell, dict) and cell.get("array") and cell.get("sampling_rate"):
        samples, rate = as_float(as_frames(np.array(cell["array"]))), cell["sampling_rate"]
        soundfile.write(wav := io.BytesIO(), samples, checked_rate(rate), "FLOAT", format="W64")
        return wav.getvalue()
    if not (content := cell.get("bytes") if isinstance(cell, dict) else cell):
        raise AudioError("this row of the table holds no audio")
    return content


def _arrow_cells(path: Path) -> Any:
    table = read_arrow(path)
    return table[_audio_column(table.schema)]


def _audio_column(schema: Any) -> str:
    if (name := audio_column(schema)) is None:
        raise AudioError("the table has no column of audio")
    return name


class _Cursor:
    """Reads Parquet's audio column forwards, a few rows at a time, as a row group can be huge."""

    def __init__(self, table: Path) -> None:
        import pyarrow.parquet

        file = pyarrow.OSFile(os.fsencode(table))
        self._file = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        self._column = _audio_column(self._file.schema_arrow)
        groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
        self._starts = list(accumulate((group.num_rows for group in groups), initial=0))
        self._batches: Iterator[Any] = iter(())
        self._group, self._next_row = -1, 0
        self._recent: dict[int, Any] = {}  # a thread may be handed rows a little out of order

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, row: int) -> Any:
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
        return self._recent[row]
