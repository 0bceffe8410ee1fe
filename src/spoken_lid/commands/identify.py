"""The command that names the language of recordings."""

import json
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spoken_lid.commands import options
from spoken_lid.errors import AudioError, ParameterError, without_path

if TYPE_CHECKING:
    from spoken_lid.audio.recording import Recording
    from spoken_lid.recognition.identification import Identification
    from spoken_lid.recognition.recognizer import Recognizer

logger = logging.getLogger(__name__)

_TIMELINE_SUFFIXES = {"csv": ".csv", "audacity": ".txt", "textgrid": ".TextGrid"}


def load_recognizer(
    path: str, phones: tuple[str, ...] = (), *, decodes: bool = True
) -> "Recognizer":
    from spoken_lid.recognition.recognizer import Recognizer

    recognizer = Recognizer.load(path)
    if decodes:
        recognizer.use_phone_strings(phones)
    for warning in recognizer.model.warnings:
        logger.warning(warning)
    return recognizer


def _parse_channel(_context: click.Context, _option: click.Parameter, text: str) -> int | str:
    if text.isdecimal():
        return int(text)
    if text not in ("mix", "each"):
        raise click.BadParameter("give a number from 0, each or mix")
    return text


@click.command()
@click.argument("model")
@click.argument("audio", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@options.candidates
@click.option("--timeline", is_flag=True, help="Give the language at each moment.")
@click.option(
    "--timeline-format",
    type=click.Choice(list(_TIMELINE_SUFFIXES)),
    help="Print one recording's timeline in this format, or with --timeline-dir write a file each.",
)
@click.option("--timeline-dir", type=Path, metavar="FOLDER", help="Where to write timeline files.")
@click.option("--overwrite", is_flag=True, help="Replace timeline files that exist.")
@click.option(
    "--channel",
    default="mix",
    callback=_parse_channel,
    metavar="N|each",
    help="One channel, counted from 0, or each in turn.  [default: mix them]",
)
@options.phones
@options.workers
@options.device
def identify(
    model: str,
    audio: tuple[str, ...],
    as_json: bool,
    languages: list[str] | None,
    priors: dict[str, float],
    closed_set: bool,
    unknown_prior: float | None,
    timeline: bool,
    timeline_format: str | None,
    timeline_dir: Path | None,
    overwrite: bool,
    channel: int | str,
    phones: tuple[str, ...],
    workers: int | None,
    device: str,
) -> None:
    """Tell the language of each recording.

    AUDIO is files, folders, or - for standard input. The exit status is 1 if any cannot be read.
    """
    from tqdm import tqdm

    from spoken_lid.core.arrays import use_device
    from spoken_lid.core.files import write_text
    from spoken_lid.formats.timelines import format_timeline

    recognizer = load_recognizer(model, phones)
    recordings = _list_recordings(options.expand_folders(audio), channel)
    kind = timeline_format or ("csv" if timeline_dir else None)
    if kind and not timeline_dir and (len(recordings) > 1 or as_json):
        raise ParameterError(
            "--timeline-format needs --timeline-dir, but for one file without --json"
        )
    files = _timeline_files(recordings, timeline_dir, kind) if timeline_dir and kind else {}
    if not overwrite and (taken := next((file for file in files.values() if file.exists()), None)):
        raise ParameterError(f"{taken} exists, and may have been edited; --overwrite replaces it")
    failed = False
    with use_device(device):
        results = recognizer.identify_many(
            recordings,
            languages=languages,
            priors=priors,
            closed_set=closed_set,
            unknown_prior=unknown_prior,
            timeline=timeline or bool(kind),
            workers=workers,
        )
        quiet = True if sys.stdout.isatty() else None  # there, the answers show the progress
        progress = tqdm(results, total=len(recordings), disable=quiet, leave=False, delay=1)
        for recording, result in zip(recordings, progress, strict=True):
            fields = _describe(recording, result)
            if isinstance(result, AudioError):
                failed = True
            elif kind and not files:
                click.echo(format_timeline(result.timeline or [], kind), nl=False)
                continue
            elif kind:
                write_text(files[recording], format_timeline(result.timeline or [], kind))
            if as_json:
                click.echo(json.dumps(fields))
            else:
                click.echo(_in_words(fields), err="error" in fields)
    if failed:
        raise SystemExit(1)


def _list_recordings(paths: list[str], channel: int | str) -> list["Recording"]:
    from spoken_lid.audio import probe
    from spoken_lid.audio.recording import Recording

    if "-" in paths and (channel == "each" or paths.count("-") > 1):
        raise ParameterError("standard input can be read only once; save it to a file first")
    if channel != "each":
        return [
            Recording(path, channel=None if isinstance(channel, str) else channel) for path in paths
        ]
    recordings = []
    for path in paths:
        try:
            recordings += [Recording(path, channel=each) for each in range(probe(path).channels)]
        except AudioError:
            recordings.append(Recording(path))  # its error is reported in its turn
    return recordings


def _timeline_files(
    recordings: list["Recording"], folder: Path, kind: str
) -> dict["Recording", Path]:
    """A file for each recording, named so as not to replace an annotation that lies beside it."""
    files: dict[Path, Recording] = {}
    for recording in recordings:
        side = "" if recording.channel is None else f".{recording.channel}"
        file = (
            folder / f"{Path(str(recording.source)).stem}{side}.timeline{_TIMELINE_SUFFIXES[kind]}"
        )
        if files.setdefault(file, recording) != recording:
            raise ParameterError(
                f"{files[file].source} and {recording.source} would both be written to {file}; "
                "identify them apart, each with its own --timeline-dir"
            )
    return {recording: file for file, recording in files.items()}


def _describe(recording: "Recording", result: "Identification | AudioError") -> dict[str, Any]:
    fields: dict[str, Any] = {"path": recording.source}
    if recording.channel is not None:
        fields["channel"] = recording.channel
    if isinstance(result, AudioError):
        return fields | {"error": without_path(result, recording.source)}
    return fields | result.to_dict()


def _in_words(fields: dict[str, Any]) -> str:
    name = click.format_filename(fields["path"])
    name += f" (channel {fields['channel']})" if "channel" in fields else ""
    if "error" in fields:
        return f"Error: {name}: {fields['error']}"
    if fields["language"] is None:
        return f"{name}\tno speech"
    dialect = f" ({fields['dialect']})" if fields.get("dialect") else ""
    line = f"{name}\t{fields['language']}{dialect}\t{fields['probability']:.2f}"
    if fields["out_of_set"] > 0.5:
        line += f"\tperhaps another language ({fields['out_of_set']:.2f})"
    spans = [
        "  {start:9.2f} {end:9.2f}  {language}".format(**s) for s in fields.get("timeline", [])
    ]
    return "\n".join([line, *spans])
