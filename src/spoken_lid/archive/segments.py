"""The spans of many recordings as RTTM, or as the manifests of Lhotse."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import PurePath
from urllib.parse import quote

from spoken_lid.archive.collection import Collection, Unreadable
from spoken_lid.archive.destination import Destination
from spoken_lid.archive.own_output import is_untouched
from spoken_lid.archive.tables import write_rows
from spoken_lid.audio import Recording, file_of, table_row
from spoken_lid.errors import ParameterError
from spoken_lid.formats.records import Record
from spoken_lid.formats.text import escape_name, printable
from spoken_lid.recognition.timeline import Span

logger = logging.getLogger(__name__)

Timelines = Callable[[], Iterable[list[Span]]]
"""Gives the spans to write, for each of a collection's recordings."""

_LHOTSE_NAME = re.compile(r"(?<![a-z])(cuts|supervisions)(?![a-z])")
_NO_LANGUAGE = ("unknown", "und")


def write_rttm(table: Destination, inputs: Collection, timelines: Timelines) -> None:
    """Languages take the place of speakers, which is where scoring tools look for them."""
    names = _short_names(inputs)
    with table.writing() as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        for recording, spans in zip(inputs.recordings(), timelines(), strict=True):
            track = "" if recording.track is None else f".track{recording.track}"
            where = f"{names[recording.name]}{track} {(recording.channel or 0) + 1}"
            file.writelines(
                f"SPEAKER {where} {start:.3f} {end - start:.3f} <NA> <NA> {_word(language)} "
                f"{probability:.4f} <NA>\n"
                for start, end, language, probability in spans
            )


def lhotse_kind(table: Destination, inputs: Collection) -> str | None:
    """Whether the spans become "cuts" or "supervisions": as the name says, or as the input is."""
    if table.format != "json":
        return None
    if named := _LHOTSE_NAME.search(table.path.name):
        return named[1]
    if not inputs.is_lhotse:
        return None
    return "cuts" if any("type" in own for _, own in inputs.rows()) else "supervisions"


def check_lhotse(inputs: Collection, kind: str) -> None:
    """Refuse audio that a Lhotse manifest has no way to point to."""
    for each, own in inputs.rows():
        plain = Recording(each.name, None, each.channel, each.start, each.end)
        is_file = each == plain and not table_row(each.name) and each.source != "-"
        is_described = inputs.is_lhotse and _own_recording(own, kind)
        if not (is_file or is_described or isinstance(each, Unreadable)):
            raise ParameterError(
                f"Lhotse could not load {each.name}, which is not a plain audio file or a "
                "channel of one; write another kind of table"
            )


def write_lhotse(table: Destination, inputs: Collection, timelines: Timelines, kind: str) -> None:
    """A cut or a supervision for each span. Supervisions of files get their recordings beside."""
    names, numbers = _short_names(inputs), count()
    described: dict[str, Record] = {}

    def items() -> Iterator[Record]:
        for (recording, own), spans in zip(inputs.rows(), timelines(), strict=True):
            if not spans:
                continue
            if inputs.is_lhotse and (whole := _own_recording(own, kind)):
                spans = _in_own_time(spans, recording, own)
                channel, last = own.get("channel"), own.get("start", 0) + own["duration"]
            else:
                if (name := names[recording.name]) not in described:
                    described[name] = _describe(name, recording)
                whole = described[name]
                channel, last = recording.channel, whole["duration"]
            if channel is None:
                channels = [n for source in whole.get("sources", []) for n in source["channels"]]
                channel = channels if len(channels) > 1 else min(channels, default=0)
            labels = {key: str(own[key]) for key in ("speaker", "gender") if own.get(key)}
            for span in spans:
                place = {"id": f"{whole['id']}-{next(numbers):06}", "start": span.start}
                place |= {
                    "duration": round(min(span.end, last) - span.start, 6),
                    "channel": channel,
                }
                yield _item(kind, place, whole, labels | _language_fields(span))

    write_rows(table, [], items, {})
    if kind == "supervisions" and described:
        beside = table.path.with_name(_LHOTSE_NAME.sub("recordings", table.path.name))
        if beside.exists() and not is_untouched(beside):
            logger.warning("%s was left as it is, and may lack these recordings.", beside)
        else:
            write_rows(Destination(beside, [], overwrite=False), [], described.values, {})


def _item(kind: str, place: Record, whole: Record, labels: Record) -> Record:
    """A supervision of a place in a recording, or a cut that one such supervision fills."""
    supervision = place | {"recording_id": whole["id"]} | labels
    if kind == "supervisions":
        return supervision
    form = "MultiCut" if isinstance(place["channel"], list) else "MonoCut"
    return place | {"supervisions": [supervision | {"start": 0}], "recording": whole, "type": form}


def _language_fields(span: Span) -> Record:
    custom = {"identified": span.language, "probability": span.probability}
    return {"language": None if span.language in _NO_LANGUAGE else span.language, "custom": custom}


def _own_recording(item: Record, kind: str) -> Record | None:
    """A Lhotse item's recording. A supervision has only its name, which is too little for a cut."""
    if "recording_id" in item:
        return {"id": item["recording_id"]} if kind == "supervisions" else None
    return item if "sources" in item else item.get("recording")


def _in_own_time(spans: list[Span], recording: Recording, item: Record) -> list[Span]:
    """Lhotse's times differ from the file's if it trims the file or changes its speed."""
    first = recording.start or 0.0
    scale = item["duration"] / (recording.end - first) if recording.end else 1.0

    def moved(seconds: float) -> float:
        return round(item.get("start", 0) + (seconds - first) * scale, 6)

    return [span._replace(start=moved(span.start), end=moved(span.end)) for span in spans]


def _describe(name: str, recording: Recording) -> Record:
    """A file as a Lhotse recording."""
    rate, width, seconds = recording.probe()
    path, channels = escape_name(file_of(recording.name).absolute()), list(range(width))
    return {
        "id": name,
        "sources": [{"type": "file", "channels": channels, "source": path}],
        "sampling_rate": rate,
        "num_samples": round(seconds * rate),
        "duration": seconds,
        "channel_ids": channels,
    }


def _short_names(inputs: Collection) -> dict[str, str]:
    """One word for each file: its name without the suffix, or its path if another shares that."""
    stems = {each.name: _word(PurePath(each.name).stem) for each in inputs.recordings()}
    counts = Counter(stems.values())
    return {
        path: stem if counts[stem] == 1 else quote(escape_name(path), "/#")
        for path, stem in stems.items()
    }


def _word(text: str) -> str:
    return re.sub(r'[\s"]', "_", printable(text))
