"""The input's own rows with their answers beside them, in a form that its own library loads."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from spoken_lid.archive.destination import Destination
from spoken_lid.archive.inputs import Inputs, Row
from spoken_lid.archive.job import ADDED_COLUMNS, Answer
from spoken_lid.archive.tables import write_rows
from spoken_lid.audio import Recording

logger = logging.getLogger(__name__)


def write_labelled(
    table: Destination,
    inputs: Inputs,
    answers: Callable[[], Iterable[Answer | None]],
    parts: list[str],
) -> None:
    """``answers`` gives one for each row, or None to leave the row out.

    ``parts`` names those of "track" and "channel" that need a column to tell rows apart.
    """
    added = dict.fromkeys(parts, int) | ADDED_COLUMNS
    names, schema = _own_names(inputs.columns, added), inputs.schema
    as_lhotse = inputs.is_lhotse and table.format == "json"
    holds_audio = schema is not None and table.format == "parquet"
    for index, (old, new) in enumerate(names.items()):
        if old != new and not as_lhotse:
            logger.warning("The input's column %s is written as %s.", old, new)
            schema = schema and schema.set(index, schema.field(index).with_name(new))

    def rows() -> Iterator[Row]:
        for (recording, own), answer in zip(inputs.rows(), answers(), strict=True):
            if answer is not None:
                ours = {name: getattr(recording, name) for name in parts}
                ours |= {name: answer[name] for name in ADDED_COLUMNS}
                if as_lhotse:
                    yield _lhotse_item(own, ours)
                    continue
                if not holds_audio:
                    own = {name: _without_audio(cell, recording) for name, cell in own.items()}
                yield {names[name]: value for name, value in own.items()} | ours

    write_rows(table, [*names.values(), *added], rows, added, schema)


def _without_audio(cell: Any, recording: Recording) -> Any:
    """Where a table cannot hold a row's audio, the audio's name stands for it."""
    if isinstance(cell, dict) and not cell.keys().isdisjoint(["bytes", "array"]):
        return cell.get("path") or recording.name
    return recording.name if isinstance(cell, bytes) else cell


def _lhotse_item(item: Row, ours: Row) -> Row:
    """Lhotse takes new fields only under ``custom``. A recording has none, so it becomes the
    supervision that covers it."""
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


def _own_names(columns: Collection[str], added: Collection[str]) -> dict[str, str]:
    """The name to write for each of the input's columns: "input_" goes before any that we add."""
    names = {name: name for name in columns}
    for name in columns:
        if name.strip().casefold() in added:
            while names[name] in columns:
                names[name] = f"input_{names[name]}"
    return names
