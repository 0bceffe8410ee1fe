"""How ``identify`` prints its answers, and writes their timelines."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spoken_lid.core.files import check_destination, write_text
from spoken_lid.errors import AudioError, ParameterError, without_path
from spoken_lid.formats.language_names import english_name

if TYPE_CHECKING:
    from spoken_lid.audio.recording import Recording
    from spoken_lid.recognition.identification import Identification

TIMELINE_SUFFIXES = {"csv": ".csv", "audacity": ".txt", "textgrid": ".TextGrid"}
_PARTS = ("track", "channel", "start", "end")
_LONGEST_NAME = 255  # bytes, on common file systems


def describe(recording: "Recording", result: "Identification | AudioError") -> dict[str, Any]:
    """The JSON line about a recording: which it is, and its answer or error."""
    fields: dict[str, Any] = {"path": recording.name}
    if recording.name == "standard input" != recording.source:
        fields["path"] = "-"
    fields |= {part: value for part in _PARTS if (value := getattr(recording, part)) is not None}
    if isinstance(result, AudioError):
        return fields | {"error": without_path(result, recording.name)}
    return fields | result.to_dict()


def show(fields: dict[str, Any], *, as_json: bool) -> None:
    """Print what `describe` gave. In words, errors and warnings go to standard error."""
    if as_json:
        click.echo(json.dumps(fields))
    elif "error" in fields:
        click.echo(f"Error: {_title(fields)}: {fields['error']}", err=True)
    else:
        show_warnings(fields)
        click.echo(f"{_title(fields)}\t{_in_words(fields)}")


def show_warnings(fields: dict[str, Any]) -> None:
    for warning in fields["warnings"]:
        click.echo(f"Warning: {_title(fields)}: {warning}", err=True)


def _title(fields: dict[str, Any]) -> str:
    parts = [f"{part} {fields[part]:g}" for part in _PARTS if part in fields]
    return click.format_filename(fields["path"]) + (f" ({', '.join(parts)})" if parts else "")


def _in_words(fields: dict[str, Any]) -> str:
    language, closest = fields["language"], fields["closest"]
    if language is None:
        return "no speech"
    columns = [language + (f" ({fields['dialect']})" if fields.get("dialect") else "")]
    columns.append(f"{fields['probability']:.2f}")
    name = english_name(closest)
    if name and name.casefold() == closest.casefold():
        name = None
    if language != closest:
        columns.append(f"closest: {closest}" + (f" ({name})" if name else ""))
    elif name:
        columns.append(name)
    spans = [
        "  {start:9.2f} {end:9.2f}  {language}".format(**span)
        for span in fields.get("timeline", [])
    ]
    return "\n".join(["\t".join(columns), *spans])


class TimelineFiles:
    """A file for each recording, named so as not to replace an annotation that lies beside it."""

    def __init__(
        self, recordings: Sequence["Recording"], folder: Path, kind: str, overwrite: bool
    ) -> None:
        """Refuse now, before the work, any file that could not be written."""
        self._folder, self._kind, self._overwrite = folder, kind, overwrite
        self._written: set[Path] = set()
        owners: dict[Path, Recording] = {}
        for recording in recordings:
            file = self._file(recording)
            if owners.setdefault(file, recording) != recording:
                raise ParameterError(
                    f"{owners[file].name} and {recording.name} would both be written to {file}; "
                    "identify them apart, each with its own --timeline-dir"
                )
            self._check(file)

    def write(self, recording: "Recording", answer: "Identification") -> None:
        from spoken_lid.formats.timelines import format_timeline

        if (file := self._file(recording)) not in self._written:  # a file may be named twice
            # It may have appeared since, or differ from another only in case.
            self._check(file)
            write_text(file, format_timeline(answer.timeline or [], self._kind))
            self._written.add(file)

    def _check(self, file: Path) -> None:
        if not self._overwrite and os.path.lexists(file):
            raise ParameterError(
                f"{file} exists, and may have been edited; --overwrite replaces it"
            )
        check_destination(file, replaceable=lambda _: True)

    def _file(self, recording: "Recording") -> Path:
        path, _, row = recording.name.rpartition(".parquet#")
        stem = f"{Path(path).name}.{row}" if path else Path(recording.name).stem
        ending = "" if recording.track is None else f".track{recording.track}"
        ending += "" if recording.channel is None else f".{recording.channel}"
        ending += "" if recording.start is None else f".from{recording.start:.10g}"
        ending += f".timeline{TIMELINE_SUFFIXES[self._kind]}"
        if len(os.fsencode(stem + ending)) > _LONGEST_NAME:
            ending = f"~{hashlib.sha256(os.fsencode(stem)).hexdigest()[:8]}{ending}"
            stem = os.fsencode(stem)[: _LONGEST_NAME - len(ending)].decode(errors="ignore")
        return self._folder / (stem + ending)
