"""The command that groups recordings by language."""

from pathlib import Path
from typing import Any

import click

from spoken_lid.commands import options
from spoken_lid.commands.evaluate import report_options
from spoken_lid.commands.identify import progress_bar
from spoken_lid.commands.model_argument import split_model
from spoken_lid.errors import ParameterError
from spoken_lid.formats.text import printable


@click.command()
@click.argument("arguments", metavar="[MODEL] AUDIO...", nargs=-1, required=True)
@click.option(
    "--out",
    type=Path,
    required=True,
    metavar="TABLE",
    help="Write a row for each recording, as .csv, .parquet or .jsonl.",
)
@click.option("--groups", type=int, metavar="N", help="How many.  [default: as many as it finds]")
@report_options
@click.option("--overwrite", is_flag=True, help="Replace the table even if it has been edited.")
@options.reading
@options.params
@options.workers
@options.device
def group(
    arguments: tuple[str, ...],
    out: Path,
    report: Path | None,
    show_names: bool,
    embed_audio: bool,
    **keywords: Any,
) -> None:
    """Group recordings by language, even one that the model lacks.

    MODEL and AUDIO are as for identify. Type names for the groups in the table, and train --from
    learns them. The exit status is 1 if any recording cannot be read.
    """
    from spoken_lid.archive.grouping import group_archive

    model, audio = split_model(arguments, headerless=bool(keywords["encoding"]))
    keywords["sample_rate"], keywords["parameters"] = keywords.pop("rate"), keywords.pop("params")
    if report:
        from spoken_lid.archive.group_page import group_page
        from spoken_lid.parameters.report import ReportSettings
        from spoken_lid.reporting.pages import check_page_destination

        if out.resolve() == report.resolve():
            raise ParameterError(f"--out and --report cannot both use {out}")
        check_page_destination(report)
    found = group_archive(audio, out, model=model, progress=progress_bar, **keywords)
    click.echo(f"{found}\nTable: {printable(out)}")
    if report:
        settings = ReportSettings(show_names=show_names, embed_audio=embed_audio)
        group_page(found, out, settings).save(report)
        click.echo(f"Report: {printable(report)}")
    if found.errors:
        raise SystemExit(1)
