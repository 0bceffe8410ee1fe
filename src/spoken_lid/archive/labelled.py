"""The input's own rows with their answers beside them, in a form that its own library loads."""

import logging
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any

from spoken_lid.archive.collection import EACH, Collection
from spoken_lid.archive.destination import Destination
from spoken_lid.archive.keeping import Result
from spoken_lid.archive.tables import write_rows
from spoken_lid.audio import Recording
from spoken_lid.errors import AudioError
from spoken_lid.formats.records import Record

logger = logging.getLogger(__name__)

_ANSWER_COLUMNS = {
    "identified": str,
    "name": str,
    "probability": float,
    "closest": str,
    "speech_seconds": float,
    "error": str,
    "dialect": str,
    "warnings": str,
}


def write_labelled(
    table: Destination, inputs: Collection, results: Callable[[], Iterable[Result | None]]
) -> None:
    """``results`` gives one for each row, or None to leave the row out."""
    parts = [name for name in ("track", "channel") if getattr(inputs, name) == EACH]
    columns = [name for part in inputs.parts for name in part.columns]
    headers = {name: name for name in _ANSWER_COLUMNS}
    if "dialect" in (name.strip().casefold() for name in columns):  # a label, as "language" is
        headers["dialect"] = "identified_dialect"
    added = dict.fromkeys(parts, int) | {headers[n]: kind for n, kind in _ANSWER_COLUMNS.items()}
    names = _own_names(columns, added)
    schema, *others = (part.schema for part in inputs.parts)
    schema = schema if all(each == schema for each in others) else None
    as_lhotse = all(part.is_lhotse for part in inputs.parts) and table.format == "json"
    holds_audio = schema is not None and table.format == "parquet"
    for index, (old, new) in enumerate(names.items()):
        if old != new and not as_lhotse:
            logger.warning("The input's column %s is written as %s.", old, new)
            schema = schema and schema.set(index, schema.field(index).with_name(new))

    def rows() -> Iterator[Record]:
        for (recording, own), result in zip(inputs.rows(), results(), strict=True):
            if result is not None:
                ours = {name: getattr(recording, name) for name in parts}
                ours |= {headers[name]: cell for name, cell in _cells(result).items()}
                if as_lhotse:
                    yield _lhotse_item(own, ours)
                    continue
                if not holds_audio:
                    own = {name: _without_audio(cell, recording) for name, cell in own.items()}
                yield {names[name]: value for name, value in own.items()} | ours

    write_rows(table, [*names.values(), *added], rows, added, schema)


def _cells(result: Result) -> Record:
    if isinstance(result, AudioError):
        return dict.fromkeys(_ANSWER_COLUMNS) | {"error": str(result)}
    fields = result.to_dict() | {"identified": result.language}
    fields["warnings"] = " ".join(result.warnings) or None
    return {name: fields.get(name) for name in _ANSWER_COLUMNS}


def _without_audio(cell: Any, recording: Recording) -> Any:
    """Where a table cannot hold a row's audio, the audio's name stands for it."""
    if isinstance(cell, dict) and not cell.keys().isdisjoint(["bytes", "array"]):
        return cell.get("path") or recording.name
    return recording.name if isinstance(cell, bytes) else cell


def _lhotse_item(item: Record, ours: Record) -> Record:
    """Lhotse takes new fields only under ``custom``. A recording has none, so it becomes the
    supervision that covers it. A mixed cut shows those of its tracks."""
    if "tracks" in item:
        tracks = [track | {"cut": _lhotse_item(track["cut"], ours)} for track in item["tracks"]]
        return item | {"tracks": tracks}
    if "sources" in item:
        channels = item.get("channel_ids") or item["sources"][0]["channels"]
        item = {
            "id": item["id"],
            "recording_id": item["id"],
            "start": 0.0,
            "duration": item["duration"],
            "channel": channels if len(channels) > 1 else channels[0],
        }
    custom = item.get("custom") or {}
    names = _own_names(custom, ours)
    return item | {"custom": {names[name]: value for name, value in custom.items()} | ours}


def _own_names(columns: Iterable[str], added: Container[str]) -> dict[str, str]:
    """The name to write for each of the input's columns: "input_" goes before any that we add."""
    names = {name: name for name in columns}
    for name in names:
        if name.strip().casefold() in added:
            while names[name] in names:
                names[name] = f"input_{names[name]}"
    return names
