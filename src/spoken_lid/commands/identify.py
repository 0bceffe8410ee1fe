"""The command that names the language of recordings."""

import gc
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spoken_lid.commands import options
from spoken_lid.commands.answers import (
    TIMELINE_SUFFIXES,
    TimelineFiles,
    describe,
    show,
    show_warnings,
)
from spoken_lid.commands.archive import ArchiveOptions, archive_options
from spoken_lid.commands.inputs import EACH, Selection, split_model
from spoken_lid.errors import AudioError, ParameterError

if TYPE_CHECKING:
    from spoken_lid.archive.inputs import Item
    from spoken_lid.archive.job import Job
    from spoken_lid.recognition.recognizer import Recognizer

logger = logging.getLogger(__name__)


def load_recognizer(
    path: str, phones: tuple[str, ...] = (), *, decodes: bool = True
) -> "Recognizer":
    """Open a MODEL argument, and print what its users should be told."""
    from spoken_lid.recognition.recognizer import Recognizer

    recognizer = Recognizer.load(path)
    if decodes:
        recognizer.use_phone_strings(phones)
    for warning in recognizer.model.warnings:
        logger.warning(warning)
    return recognizer


def _parse_part(
    _context: click.Context, option: click.Parameter, text: str | None
) -> int | str | None:
    if text is None or (text, option.name) == ("mix", "channel"):
        return None
    if text.isdecimal():
        return int(text)
    if text != EACH:
        raise click.BadParameter("give a number from 0, or each")
    return text


@click.command()
@click.argument("arguments", metavar="[MODEL] AUDIO...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@archive_options
@options.candidates
@click.option("--thorough", is_flag=True, help="Hear all of a long recording, not a sample of it.")
@click.option("--timeline", is_flag=True, help="Give the language at each moment.")
@click.option(
    "--timeline-format",
    type=click.Choice(list(TIMELINE_SUFFIXES)),
    help="Print one recording's timeline in this format, or with --timeline-dir write a file each.",
)
@click.option("--timeline-dir", type=Path, metavar="FOLDER", help="Where to write timeline files.")
@click.option("--overwrite", is_flag=True, help="Replace output files that exist.")
@click.option(
    "--channel",
    callback=_parse_part,
    metavar="N|each",
    help="One channel, counted from 0, or each in turn.  [default: mix them]",
)
@click.option(
    "--track",
    callback=_parse_part,
    metavar="N|each",
    help="One audio track, counted from 0, or each in turn.  [default: the file's default]",
)
@click.option("--rate", type=click.IntRange(1), metavar="HZ", help="Of headerless audio.")
@click.option(
    "--encoding",
    type=click.Choice(["s16le", "f32le", "mulaw", "alaw"]),
    help="Of headerless audio.",
)
@options.phones
@options.workers
@options.device
def identify(
    arguments: tuple[str, ...],
    archive: ArchiveOptions,
    as_json: bool,
    timeline: bool,
    timeline_format: str | None,
    timeline_dir: Path | None,
    overwrite: bool,
    channel: int | str | None,
    track: int | str | None,
    rate: int | None,
    encoding: str | None,
    phones: tuple[str, ...],
    device: str,
    **keywords: Any,
) -> None:
    """Tell the language of each recording.

    MODEL is a model file, or ready (the default), ready-fast or ready-best. AUDIO is files,
    folders, manifests, or - for standard input. The exit status is 1 if any cannot be read.
    """
    with _starting_up():
        from spoken_lid.archive.destination import Destination
        from spoken_lid.core.arrays import use_device

        # An empty folder may be a drive that is not mounted, whose rows a table would lose.
        selection = Selection(channel, track, rate, encoding, refuse_empty=bool(archive.out))
        model, audio = split_model(arguments, headerless=bool(encoding))
        timeline = bool(timeline or timeline_format or timeline_dir)
        if archive.out and (timeline or as_json):
            raise ParameterError("--out writes a table, so it takes neither --json nor a timeline")
        table = Destination(archive.out, audio, overwrite) if archive.out else None
        recognizer = load_recognizer(model, phones)
        job = archive.make_job(recognizer, model, phones, device, timeline=timeline, **keywords)
    inputs = archive.list_inputs(audio, selection)
    with use_device(device):
        if table:
            from spoken_lid.archive.resuming import label_into_table

            parts = [name for name in ("track", "channel") if getattr(selection, name) == EACH]
            label_into_table(job, inputs, table, parts)
        else:
            items = list(inputs.items())
            _print_answers(job, items, as_json, timeline_format, timeline_dir, overwrite)
    archive.conclude(job)
    if job.summary.counts["failed"]:
        raise SystemExit(1)


@contextmanager
def _starting_up() -> Iterator[None]:
    """Keep the garbage collector from searching the many lasting objects that imports make.

    That took a fifth of the time for one recording. It must run as usual afterwards, because only
    it can free the megabytes that PyAV holds for each file.
    """
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def _print_answers(
    job: "Job",
    items: list["Item"],
    as_json: bool,
    timeline_format: str | None,
    timeline_dir: Path | None,
    overwrite: bool,
) -> None:
    from spoken_lid.archive.job import to_answer

    files = None
    if timeline_dir:
        recordings = [recording for recording, fault in items if not fault]
        files = TimelineFiles(recordings, timeline_dir, timeline_format or "csv", overwrite)
    elif timeline_format and (len(items) > 1 or as_json):
        raise ParameterError(
            "--timeline-format needs --timeline-dir, but for one file without --json"
        )
    results = job.results(items)
    # On a terminal, the answers themselves show the progress.
    if len(items) > 1 and sys.stderr.isatty() and not sys.stdout.isatty():
        from tqdm import tqdm

        results = iter(tqdm(results, total=len(items), leave=False, delay=1))
    for (recording, _), result in zip(items, results, strict=True):
        job.record(recording, answer := to_answer(recording, result))
        fields, is_kept = describe(recording, result), job.keeps(answer)
        if isinstance(result, AudioError):
            show(fields, as_json=as_json)
        elif is_kept and timeline_format and not files:
            from spoken_lid.formats.timelines import format_timeline

            show_warnings(fields)
            click.echo(format_timeline(result.timeline or [], timeline_format), nl=False)
        elif is_kept:
            if files:
                files.write(recording, result)
            show(fields, as_json=as_json)
