"""Grouping an archive by language: a job that writes a table in which to name the groups."""

import json
import logging
import os
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import compress, tee
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spoken_lid.archive.collection import Collection
from spoken_lid.archive.destination import Destination
from spoken_lid.archive.labelled import own_names, without_audio
from spoken_lid.archive.labelling import job_settings, list_paths
from spoken_lid.archive.progress import Progress, open_progress
from spoken_lid.archive.summary import named
from spoken_lid.archive.tables import write_rows
from spoken_lid.audio import Recording, file_of
from spoken_lid.audio.mixture import Mixture
from spoken_lid.audio.sources import is_rereadable
from spoken_lid.core.arrays import Array, use_device
from spoken_lid.core.files import AnyPath
from spoken_lid.core.marks import side_file
from spoken_lid.errors import AudioError, ParameterError
from spoken_lid.formats.records import Record
from spoken_lid.formats.text import escape_name, printable
from spoken_lid.recognition.clustering import SAMPLE, cluster
from spoken_lid.recognition.embeddings import Embedder, Embedding
from spoken_lid.recognition.ready import DEFAULT_MODEL
from spoken_lid.recognition.recognizer import Recognizer
from spoken_lid.recognition.threads import thread_count
from spoken_lid.scoring.whitened_means import unit_rows

logger = logging.getLogger(__name__)

_PARTS = {"audio_track": int, "channel": int, "start": float, "end": float, "pieces": str}
_RESULTS = {"group": int, "closest": str, "language": str, "typicality": float}
_RESULTS |= {"error": str, "warnings": str}
_MAPPED = 600  # recordings; more would hide one another
_LISTED = 10


@dataclass
class Groups:
    """What `group_archive` found. Print it."""

    rows: pd.DataFrame
    """The table, with each recording's path as it was opened and without the input's columns."""
    groups: pd.DataFrame
    """By number: ``recordings``, ``closest``, and how many ``agree`` that it is the closest."""
    sample: pd.DataFrame = field(repr=False)
    """The vectors of some of each group's ``rows``."""

    @property
    def errors(self) -> list[str]:
        """One text for each recording that could not be read."""
        return self.rows["error"].dropna().tolist()

    def __str__(self) -> str:
        lines = ["Group  Recordings  Closest known language"]
        for number, size, label, agree in self.groups.itertuples():
            lines.append(f"{number:5}  {size:10,}  {named(label)}, for {agree:,} of them")
        total, errors = len(self.rows), self.errors
        if silent := self.rows["group"].isna().sum() - len(errors):
            lines.append(f"{silent:,} of {total:,} recordings hold no speech.")
        lines += [f"{len(errors):,} of {total:,} recordings failed:"] * bool(errors)
        lines += [f"  {error}" for error in errors[:_LISTED]]
        lines += [f"  and {len(errors) - _LISTED:,} more"] * (len(errors) > _LISTED)
        return "\n".join(map(printable, lines))


def group_archive(
    audio: AnyPath | Iterable[AnyPath],
    out: AnyPath,
    *,
    model: AnyPath = DEFAULT_MODEL,
    groups: int | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    device: str = "cpu",
    progress: Callable[..., Iterable[Any]] | None = None,
    **reading: Any,
) -> Groups:
    """What ``spoken-lid group AUDIO... --out OUT`` does. A second call finds the vectors on disk.

    ``groups`` is their number, if it is known. The other keywords are those of `label_archive`;
    ``reading`` is its ``channel``, ``track``, ``sample_rate``, ``encoding`` and ``parameters``.
    """
    if groups is not None and not 1 <= groups <= SAMPLE:
        raise ParameterError(f"the number of groups must be from 1 to {SAMPLE}, not {groups}")
    table = Destination(Path(out), paths := list_paths(audio), overwrite)
    collection = Collection(paths, out=table.path, **reading)
    collection.refuse_missing()
    embedder = Embedder(Recognizer.load(model, prepare=False).model)
    for warning in embedder.model.warnings:
        logger.warning(warning)
    settings = ascii(job_settings(model, device))
    with use_device(device), open_progress(side_file(table.path, ".vectors"), settings) as saved:
        keys = np.array(array("q", map(saved.key, collection.recordings())))
        is_left = [not saved.is_done(key) for key in keys.tolist()]
        left, ahead = tee(compress(collection.recordings(), is_left))
        results: Iterable[Any] = embedder.embeddings(ahead, sum(is_left), thread_count(workers))
        if progress:
            results = progress(results, total=len(keys), initial=is_left.count(False))
        with saved.resumable():
            for key, recording, result in zip(keys[is_left].tolist(), left, results, strict=True):
                is_final = isinstance(result, Embedding) and is_rereadable(recording.source)
                saved.put(key, _pack(result), is_final)
        found = _group(collection, saved, keys, groups)
    _write(table, collection, found.rows)
    return found


def _pack(result: Embedding | AudioError) -> bytes:
    """A line of JSON, and then the vector's direction in a byte for each dimension."""
    if isinstance(result, AudioError):
        return json.dumps([None, str(result), None]).encode() + b"\n"
    line = json.dumps([result.closest, None, " ".join(result.warnings) or None]).encode() + b"\n"
    if result.vector is None:
        return line
    return line + np.rint(127 * result.vector / np.abs(result.vector).max()).astype("i1").tobytes()


def _group(collection: Collection, saved: Progress, keys: Array, count: int | None) -> Groups:
    def cells(recording: Recording, key: int) -> list[Any]:
        parts: list[Any] = [recording.track, recording.channel, recording.start, recording.end]
        parts.append(json.dumps(recording.pieces) if isinstance(recording, Mixture) else None)
        return [escape_name(recording.name), *parts, *json.loads(saved.get(key).split(b"\n")[0])]

    def read(rows: Array) -> Array:
        packed = (saved.get(key).partition(b"\n")[2] for key in keys[heard[rows]].tolist())
        return unit_rows(np.array([np.frombuffer(each, np.int8) for each in packed]))

    columns = ["path", *_PARTS, "closest", "error", "warnings"]
    rows = pd.DataFrame(map(cells, collection.recordings(), keys.tolist()), columns=columns)
    heard = np.flatnonzero(rows["closest"].notna())
    if (count or 0) > len(heard):
        raise ParameterError(f"{len(heard)} recordings with speech cannot make {count} groups")
    labels, typicality = cluster(read, len(heard), count) if len(heard) else np.empty((2, 0), int)
    rows["group"] = pd.Series(labels + 1, heard, "Int64")
    rows["typicality"] = pd.Series(typicality.round(3), heard, float)
    votes = rows.groupby("group")["closest"].value_counts().reset_index().groupby("group")
    groups = votes.agg(
        recordings=("count", "sum"), closest=("closest", "first"), agree=("count", "first")
    )
    rows["closest"] = rows["group"].map(groups["closest"])
    # From each group in turn, so that a small one is on the map too.
    turns = pd.Series(labels).sample(frac=1, random_state=0).pipe(lambda s: s.groupby(s).cumcount())
    mapped = turns.nsmallest(_MAPPED).index.to_numpy()
    sample = pd.DataFrame(read(mapped) if len(mapped) else None, heard[mapped])
    rows = rows.astype({"audio_track": "Int64", "channel": "Int64", "start": float, "end": float})
    return Groups(rows.assign(language=None), groups, sample)


def _write(table: Destination, collection: Collection, rows: pd.DataFrame) -> None:
    """Whatever the input was, the table is a manifest that training can read where it lies."""
    parts = {name: kind for name, kind in _PARTS.items() if rows[name].notna().any()}
    ours: Mapping[str, type] = {"path": str, **parts, **_RESULTS}
    stated = {"path", *parts}
    kept = [name for name in collection.own_columns if name.strip().casefold() not in stated]
    names = own_names(kept, [*ours, *_PARTS])

    def records() -> Iterator[Record]:
        cells = rows[list(ours)].astype(object).where(rows.notna(), None).itertuples(False, None)
        for (recording, own), values in zip(collection.rows(), cells, strict=True):
            record = dict(zip(ours, values, strict=True))
            record["path"] = _path_from(table.path.parent, recording, own.get("path"))
            yield record | {
                new: without_audio(own.get(old), recording, False) for old, new in names.items()
            }

    write_rows(table, [*ours, *names.values()], records, ours)


def _path_from(folder: Path, recording: Recording, typed: object) -> str:
    """The path as it was typed if it leads from this folder to the recording; else the full one."""
    if not file_of(recording.name).exists():
        return typed if isinstance(typed, str) else escape_name(recording.name)
    full = escape_name(os.path.abspath(recording.name))  # noqa: PTH100
    is_found = isinstance(typed, str) and os.path.abspath(folder / typed) == full  # noqa: PTH100
    return str(typed) if is_found else full
