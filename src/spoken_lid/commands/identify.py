"""The command that names the language of recordings."""

import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spoken_lid.commands import options
from spoken_lid.commands.model_argument import split_model
from spoken_lid.errors import AudioError, ParameterError
from spoken_lid.formats.language_codes import spell_spans
from spoken_lid.formats.text import printable
from spoken_lid.recognition.ready import load_recognizer

if TYPE_CHECKING:
    from spoken_lid.archive.summary import Summary


_READING_OPTIONS = ("channel", "track", "sample_rate", "encoding", "parameters")
_LOG_SECONDS = 30  # between lines of progress, where they go to a file


@click.command()
@click.argument("arguments", metavar="[MODEL] AUDIO...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option(
    "--out",
    type=Path,
    metavar="TABLE",
    help="Write the inputs' rows with their answers, as .csv, .parquet or .jsonl; with "
    "--timeline, a row for each span, or .rttm. Run the command again to resume it.",
)
@click.option(
    "--keep",
    multiple=True,
    callback=options.split_commas,
    metavar="de,en",
    help="Keep only the recordings, or the spans for --out, with these answers.",
)
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Keep only the answers that are at least this probable.",
)
@click.option(
    "--sort-into", type=Path, metavar="FOLDER", help="Make a folder of links for each language."
)
@click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
@options.params
@options.candidates
@options.codes
@click.option("--thorough", is_flag=True, help="Hear all of a long recording, not a sample of it.")
@click.option("--timeline", is_flag=True, help="Give the language at each moment.")
@click.option(
    "--max-seconds", type=float, metavar="S", help="Cut a timeline's longer spans at pauses."
)
@click.option(
    "--timeline-format",
    type=click.Choice(["csv", "audacity", "textgrid"]),
    help="Print one recording's timeline in this format, or with --timeline-dir write a file each.",
)
@click.option("--timeline-dir", type=Path, metavar="FOLDER", help="Where to write timeline files.")
@click.option("--overwrite", is_flag=True, help="Replace output files that exist.")
@options.reading
@options.phones
@options.workers
@options.device
def identify(
    arguments: tuple[str, ...],
    out: Path | None,
    as_json: bool,
    timeline_format: str | None,
    timeline_dir: Path | None,
    **keywords: Any,
) -> None:
    """Tell the language of each recording.

    MODEL is a model file, or ready (the default), ready-fast or ready-best. AUDIO is files,
    folders, manifests, or - for standard input. The exit status is 1 if any cannot be read.
    """
    with _starting_up():
        model, audio = split_model(arguments, headerless=bool(keywords["encoding"]))
    keywords["timeline"] |= bool(timeline_format or timeline_dir)
    keywords["sample_rate"], keywords["parameters"] = keywords.pop("rate"), keywords.pop("params")
    if out:
        from spoken_lid.archive.labelling import label_archive

        if as_json or timeline_format or timeline_dir:
            raise ParameterError(
                "--out writes a table, so it takes no --json, --timeline-format or --timeline-dir"
            )
        summary = label_archive(audio, out, model=model, progress=progress_bar, **keywords)
        click.echo(f"{summary}\nTable: {printable(out)}")
    else:
        summary = _print_answers(model, audio, as_json, timeline_format, timeline_dir, **keywords)
    if summary.errors:
        raise SystemExit(1)


def _print_answers(
    model: str,
    audio: list[str],
    as_json: bool,
    timeline_format: str | None,
    timeline_dir: Path | None,
    *,
    keep: list[str] | None,
    min_probability: float | None,
    sort_into: Path | None,
    overwrite: bool,
    codes: str | None,
    phones: tuple[str, ...],
    scheduler: str | None,
    device: str,
    **keywords: Any,
) -> "Summary":
    if sys.__stdout__ is None and not (sort_into or timeline_dir):
        raise ParameterError("standard output is closed, so the answers would be lost; use --out")
    with _starting_up():
        from spoken_lid.archive.cluster import Cluster
        from spoken_lid.archive.collection import Collection
        from spoken_lid.archive.keeping import Filter
        from spoken_lid.archive.sorting import Sorter
        from spoken_lid.archive.summary import Summary
        from spoken_lid.commands.answers import TimelineFiles, show
        from spoken_lid.core.arrays import use_device

        recognizer = load_recognizer(model, phones)
    kept = Filter(recognizer, keep, min_probability, keywords)
    reading = {name: keywords.pop(name) for name in _READING_OPTIONS}
    recordings = Collection(audio, **reading)
    summary = Summary(kept, Sorter(sort_into, recordings, kept.languages) if sort_into else None)
    files, form = None, "json" if as_json else "words"
    if timeline_dir:
        files = TimelineFiles(recordings, timeline_dir, timeline_format or "csv", overwrite)
    elif timeline_format and (len(recordings) > 1 or as_json):
        raise ParameterError(
            "--timeline-format needs --timeline-dir, but for one file without --json"
        )
    elif timeline_format:
        form = timeline_format
    identifier = Cluster(scheduler, model, phones, device) if scheduler else recognizer
    with use_device(device):
        results: Iterable[Any] = identifier.identify_many(recordings, **keywords)
        # On a terminal, the answers themselves show the progress.
        if len(recordings) > 1 and sys.stderr.isatty() and not sys.stdout.isatty():
            results = progress_bar(results, total=len(recordings))
        for recording, result in zip(recordings, results, strict=True):
            summary.add(recording, result)
            if shown := result if isinstance(result, AudioError) else kept(result):
                if files and not isinstance(shown, AudioError):
                    files.write(recording, spell_spans(shown.timeline or [], codes))
                show(recording, shown, form, codes)
    if kept.is_set or sort_into or scheduler:
        click.echo(summary, err=True)
    return summary


@contextmanager
def _starting_up() -> Iterator[None]:
    """Keep the garbage collector from searching the many lasting objects that imports make.

    It must run as usual afterwards, because only it frees what PyAV holds for each file.
    """
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def progress_bar(results: Iterable[Any], **counts: Any) -> Iterable[Any]:
    from tqdm import tqdm

    return tqdm(
        results,
        unit=" recordings",
        mininterval=0.2 if sys.stderr.isatty() else _LOG_SECONDS,
        maxinterval=2 * _LOG_SECONDS,
        smoothing=0,  # recordings vary in length, so the time left comes from the mean rate
        delay=1,
        leave=False,
        **counts,
    )
