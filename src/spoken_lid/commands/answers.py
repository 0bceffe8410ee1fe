"""How ``identify`` prints its answers, and writes their timelines."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

import click

from spoken_lid.archive.collection import Unreadable
from spoken_lid.audio import Recording, table_row
from spoken_lid.core.files import check_destination, write_text
from spoken_lid.errors import AudioError, ParameterError, without_path
from spoken_lid.formats.language_codes import spell_label, spell_spans
from spoken_lid.formats.language_names import english_name
from spoken_lid.formats.text import printable
from spoken_lid.formats.timelines import format_timeline
from spoken_lid.recognition.identification import Identification
from spoken_lid.recognition.timeline import Span

_SUFFIXES = {"csv": ".csv", "audacity": ".txt", "textgrid": ".TextGrid"}
_PARTS = ("track", "channel", "start", "end")
_LONGEST_NAME = 255  # bytes, on common file systems


def show(
    recording: Recording, result: Identification | AudioError, form: str, codes: str | None
) -> None:
    """Print a result as "json", "words" or a kind of timeline.

    But for JSON, errors and warnings go to standard error.
    """
    path = "-" if recording.name == "standard input" != recording.source else recording.name
    parts = {part: value for part in _PARTS if (value := getattr(recording, part)) is not None}
    where = ", ".join(f"{part} {value:g}" for part, value in parts.items())
    title = printable(path) + (f" ({where})" if where else "")
    if isinstance(result, AudioError):
        error = without_path(result, recording.name)
        as_json = json.dumps({"path": path, **parts, "error": error})
        click.echo(
            as_json if form == "json" else f"Error: {title}: {printable(error)}", err=form != "json"
        )
    elif form == "json":
        click.echo(json.dumps({"path": path, **parts, **result.to_dict(codes)}))
    else:
        for warning in result.warnings:
            click.echo(f"Warning: {title}: {printable(warning)}", err=True)
        if form == "words":
            click.echo(f"{title}\t{_in_words(result, codes)}")
        else:
            click.echo(format_timeline(spell_spans(result.timeline or [], codes), form), nl=False)


def _in_words(answer: Identification, codes: str | None) -> str:
    if answer.language is None or answer.closest is None:
        return "no speech"
    language, closest = spell_label(answer.language, codes), spell_label(answer.closest, codes)
    columns = [f"{language} ({answer.dialect})" if answer.dialect else f"{language}"]
    columns.append(f"{answer.probability:.2f}")
    name = english_name(answer.closest)
    if name and name.casefold() == f"{closest}".casefold():
        name = None
    if answer.language != answer.closest:
        columns.append(f"closest: {closest}" + (f" ({name})" if name else ""))
    elif name:
        columns.append(name)
    if len(shares := answer.to_dict(codes)["shares"]) > 1:
        columns.append(", ".join(f"{label} {share:.0%}" for label, share in shares.items()))
    spans = [
        "  {:9.2f} {:9.2f}  {}  {:.2f}".format(*span)
        for span in spell_spans(answer.timeline or [], codes)
    ]
    return "\n".join(["\t".join(map(printable, columns)), *map(printable, spans)])


class TimelineFiles:
    """A file for each recording, named so as not to replace an annotation that lies beside it."""

    def __init__(
        self, recordings: Iterable[Recording], folder: Path, kind: str, overwrite: bool
    ) -> None:
        """Refuse now, before the work, any file that could not be written."""
        self._folder, self._kind, self._overwrite = folder, kind, overwrite
        self._written: set[Path] = set()
        owners: dict[Path, Recording] = {}
        for recording in (each for each in recordings if not isinstance(each, Unreadable)):
            file = self._file(recording)
            if owners.setdefault(file, recording) != recording:
                raise ParameterError(
                    f"{owners[file].name} and {recording.name} would both be written to {file}; "
                    "identify them apart, each with its own --timeline-dir"
                )
            self._check(file)

    def write(self, recording: Recording, spans: list[Span]) -> None:
        if (file := self._file(recording)) not in self._written:  # a file may be named twice
            # It may have appeared since, or differ from another only in case.
            self._check(file)
            write_text(file, format_timeline(spans, self._kind))
            self._written.add(file)

    def _check(self, file: Path) -> None:
        if not self._overwrite and os.path.lexists(file):
            raise ParameterError(
                f"{file} exists, and may have been edited; --overwrite replaces it"
            )
        check_destination(file, replaceable=lambda _: True)

    def _file(self, recording: Recording) -> Path:
        row = table_row(recording.name)
        stem = f"{row[0].stem}.{row[1]}" if row else Path(recording.name).stem
        ending = "" if recording.track is None else f".track{recording.track}"
        ending += "" if recording.channel is None else f".{recording.channel}"
        ending += f".from{recording.start:.10g}" if recording.start else ""
        ending += f".timeline{_SUFFIXES[self._kind]}"
        if len(os.fsencode(stem + ending)) > _LONGEST_NAME:
            ending = f"~{hashlib.sha256(os.fsencode(stem)).hexdigest()[:8]}{ending}"
            stem = os.fsencode(stem)[: _LONGEST_NAME - len(ending)].decode(errors="ignore")
        return self._folder / (stem + ending)
