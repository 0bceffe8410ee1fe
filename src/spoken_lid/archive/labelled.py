"""The input's own rows with their answers beside them, in a form that its own library loads."""

import logging
import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any

from spoken_lid.archive import segments
from spoken_lid.archive.collection import EACH, Collection
from spoken_lid.archive.destination import Destination
from spoken_lid.archive.keeping import Result
from spoken_lid.archive.tables import write_rows
from spoken_lid.audio import Recording
from spoken_lid.errors import AudioError
from spoken_lid.formats.language_codes import spell_spans
from spoken_lid.formats.records import Record, audio_column
from spoken_lid.formats.tables import has_identified_dialect
from spoken_lid.formats.text import escape_name
from spoken_lid.recognition.timeline import Span

logger = logging.getLogger(__name__)

Results = Callable[[], Iterable[Result | None]]
"""Gives the result for each of a collection's recordings, or None to leave one out."""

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
_SPAN_PARTS = {"audio_track": "track", "channel": "channel"}
_SPAN_COLUMNS = {"start": float, "end": float, "identified": str, "probability": float}


def write_answers(
    table: Destination, inputs: Collection, results: Results, codes: str | None
) -> None:
    """A row for each recording."""
    headers = {name: name for name in _ANSWER_COLUMNS}
    own = [name.strip().casefold() for name in inputs.own_columns]
    if "dialect" in own and not has_identified_dialect(own):  # the user's label
        headers["dialect"] = "identified_dialect"

    def cells(_: Recording, result: Result | None) -> Iterator[Record]:
        if isinstance(result, AudioError):
            yield dict.fromkeys(headers.values()) | {"error": str(result)}
        elif result is not None:
            fields = result.to_dict(codes) | {"warnings": " ".join(result.warnings) or None}
            fields["identified"] = fields["language"]
            yield {header: fields.get(name) for name, header in headers.items()}

    added = {headers[name]: kind for name, kind in _ANSWER_COLUMNS.items()}
    _write(table, inputs, added, results, cells, by_span=False)


def write_spans(
    table: Destination, inputs: Collection, results: Results, codes: str | None
) -> None:
    """A row for each span of each recording's timeline."""

    def timelines() -> Iterator[list[Span]]:
        for result in results():
            spans = None if result is None or isinstance(result, AudioError) else result.timeline
            yield spell_spans(spans or [], codes)

    if table.format == "rttm":
        return segments.write_rttm(table, inputs, timelines)
    if kind := segments.lhotse_kind(table, inputs):
        return segments.write_lhotse(table, inputs, timelines, kind)
    added = dict(_SPAN_COLUMNS)
    if table.format == "json":  # the keys that make it a NeMo manifest
        added |= {key: str for key in ("audio_filepath", "label") if key not in inputs.own_columns}
        added |= {"offset": float, "duration": float}

    def cells(recording: Recording, spans: list[Span]) -> Iterator[Record]:
        for span in spans:
            fields = dict(zip(_SPAN_COLUMNS, span, strict=True)) | {"label": span.language}
            fields |= {"offset": span.start, "duration": round(span.end - span.start, 3)}
            fields["audio_filepath"] = escape_name(os.path.abspath(recording.name))  # noqa: PTH100
            yield {name: fields[name] for name in added}

    return _write(table, inputs, added, timelines, cells, by_span=True)


def _write(
    table: Destination,
    inputs: Collection,
    added: Mapping[str, type],
    results: Callable[[], Iterable[Any]],
    cells: Callable[[Recording, Any], Iterable[Record]],
    by_span: bool,
) -> None:
    """Repeat each recording's own row beside each set of ``cells`` that its result gives."""
    parts = {name: name for name in ("track", "channel") if getattr(inputs, name) == EACH}
    if by_span:  # read as a manifest, a span's row must lead to the audio that was heard
        parts = {h: name for h, name in _SPAN_PARTS.items() if getattr(inputs, name) is not None}
    added = {**dict.fromkeys(parts, int), **added}
    # A trainer would take the whole recording's transcript for the span's.
    names = own_names(inputs.own_columns, [*added, "text"] if "offset" in added else added)
    schema, *others = (part.schema for part in inputs.parts)
    schema = schema if all(each == schema for each in others) else None
    as_lhotse = inputs.is_lhotse and table.format == "json"
    holds_audio = schema is not None and table.format == "parquet" and not by_span
    for index, (old, new) in enumerate(names.items()):
        if old != new and not as_lhotse:
            logger.warning("The input's column %s is written as %s.", old, new)
            schema = schema and schema.set(index, schema.field(index).with_name(new))
    if by_span and schema and (audio := audio_column(schema)):  # not a copy of it for each span
        schema = schema.remove(schema.get_field_index(audio)).remove_metadata()

    def rows() -> Iterator[Record]:
        for (recording, own), result in zip(inputs.rows(), results(), strict=True):
            if not (holds_audio or as_lhotse):
                own = {name: without_audio(cell, recording, by_span) for name, cell in own.items()}
            for answer in cells(recording, result):
                ours = {h: getattr(recording, name) for h, name in parts.items()} | answer
                if as_lhotse:
                    yield _lhotse_item(own, ours)
                else:
                    yield {names[name]: value for name, value in own.items()} | ours

    write_rows(table, [*names.values(), *added], rows, added, schema)


def without_audio(cell: Any, recording: Recording, by_span: bool) -> Any:
    """Where a table does not hold a row's audio, a name stands for it. Spans need one to open."""
    if isinstance(cell, dict) and not cell.keys().isdisjoint(["bytes", "array"]):
        return recording.name if by_span else cell.get("path") or recording.name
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
    names = own_names(custom, ours)
    return item | {"custom": {names[name]: value for name, value in custom.items()} | ours}


def own_names(columns: Iterable[str], added: Container[str]) -> dict[str, str]:
    """The name to write for each of the input's columns: "input_" goes before any that we add."""
    names = {name: name for name in columns}
    for name in names:
        if name.strip().casefold() in added:
            while names[name] in names:
                names[name] = f"input_{names[name]}"
    return names
