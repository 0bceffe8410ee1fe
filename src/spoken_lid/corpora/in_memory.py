"""A pandas DataFrame, or a Hugging Face Dataset or DatasetDict, as a corpus."""

import io
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from spoken_lid.audio.samples import as_float, as_frames
from spoken_lid.audio.sources import unwrapped
from spoken_lid.core.files import file_digest, scratch_folder
from spoken_lid.corpora.layouts.manifest_file import list_cells
from spoken_lid.corpora.listing import IN_MEMORY, Listing, is_in_memory
from spoken_lid.corpora.paths import split_in_name
from spoken_lid.errors import AudioError, CorpusError, ParameterError
from spoken_lid.formats.records import BATCH_ROWS, Record, arrow_cells, record_cells

_AUDIO_VALUE = pa.struct({"bytes": pa.binary(), "path": pa.string()})


def list_table(table: Any, labelled: bool, name: str = "") -> Listing:
    """Relative paths start from the current folder. ``name`` is a key of a DatasetDict."""
    if isinstance(table, Mapping) and table and not name:
        return Listing.joined([list_table(table[key], labelled, str(key)) for key in table])
    source, schema = f"{IN_MEMORY} {name}".strip(), None
    if isinstance(table, pd.DataFrame):
        if table.columns.has_duplicates:
            raise CorpusError(f"{source} has two columns of one name; rename or remove one")

        def rows() -> Iterator[Record]:
            names = list(map(str, table.columns))
            return (dict(zip(names, row, strict=True)) for row in table.itertuples(False, None))

        cells = record_cells(source, lambda: enumerate(rows(), 1))
    elif getattr(table, "features", None) and hasattr(table, "with_format"):
        # In this format, datasets decodes no audio.
        schema, arrow = table.features.arrow_schema, table.with_format("arrow")

        def rows() -> Iterator[Record]:
            return (row for batch in arrow.iter(BATCH_ROWS) for row in batch.to_pylist())

        cells = arrow_cells(source, schema, arrow.iter(BATCH_ROWS))
    else:
        raise ParameterError(
            "a corpus is a path, a pandas DataFrame or a Hugging Face Dataset with features, "
            f"not {type(table).__name__}"
        )
    listing = list_cells(cells, [Path.cwd()], split_in_name(name), labelled)
    holds_audio = any(map(is_in_memory, listing.manifest["path"]))
    column = cells.audio if holds_audio or name else None
    return replace(listing, kind="parquet", own_rows=rows, schema=schema, memory_column=column)


def save_table(listing: Listing, folder: Path | None) -> Path:
    """Write a manifest, with any audio that is in memory, as Parquet that is named by its digest.

    Without a ``folder``, the file lasts as long as this process.
    """
    folder = (folder or scratch_folder()).absolute()
    table = listing.manifest.drop(columns=["fault", "audio"], errors="ignore")
    table["recording"] = table["recording"].mask(table["recording"] == table["path"], "")
    cells = pa.Table.from_pandas(table.drop(columns="path"), preserve_index=False)
    schema = cells.schema.remove_metadata().append(pa.field("audio", _AUDIO_VALUE))
    values = (_audio_value(recording.source) for recording in listing.recordings())
    folder.mkdir(parents=True, exist_ok=True)
    scratch = folder / f".{uuid.uuid4().hex}.partial"
    try:
        with pq.ParquetWriter(scratch, schema, compression="none") as writer:
            size = BATCH_ROWS if listing.memory_column else len(table)
            for first in range(0, len(table), size):
                audio = pa.array(list(islice(values, size)), _AUDIO_VALUE)
                writer.write(cells.slice(first, size).append_column("audio", audio))
        return scratch.replace(folder / f"corpus-{file_digest(scratch)[:16]}.parquet")
    finally:
        scratch.unlink(missing_ok=True)


def _audio_value(source: Any) -> Record:
    """A path, or the bytes of a file. Samples are written as WAV."""
    from scipy.io import wavfile

    try:
        content, rate = unwrapped(source, None)
        if isinstance(content, str | bytes):
            return {"path" if isinstance(content, str) else "bytes": content}
        if not rate:
            raise CorpusError(f"{IN_MEMORY} has an audio value with no 'sampling_rate'")
        wavfile.write(wav := io.BytesIO(), int(rate), as_float(as_frames(content)))
    except AudioError:  # the corpus checks report the row
        return {"bytes": b""}
    return {"bytes": wav.getvalue()}
