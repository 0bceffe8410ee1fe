"""The command that finds wrong labels."""

from pathlib import Path
from typing import Any

import click

from spoken_lid.commands import options
from spoken_lid.commands.evaluate import report_options, report_parameters
from spoken_lid.errors import ParameterError
from spoken_lid.formats.text import printable

_ROWS_PRINTED = 10


@click.command()
@click.argument("corpus")
@click.option(
    "--out", type=Path, metavar="TABLE", help="Write every row, as .csv, .parquet or .jsonl."
)
@click.option("--overwrite", is_flag=True, help="Replace the table even if it has been edited.")
@report_options
@options.system
@options.params
def audit(
    corpus: str,
    out: Path | None,
    overwrite: bool,
    report: Path | None,
    systems: list[str] | None,
    params: dict[str, Any],
    **report_flags: bool,
) -> None:
    """Rank a corpus's recordings by how doubtful their labels are.

    This trains on every split, and scores each recording without its own speaker.
    """
    from spoken_lid.archive.audit import audit_corpus
    from spoken_lid.archive.audit_page import audit_page
    from spoken_lid.archive.destination import Destination
    from spoken_lid.archive.tables import write_rows
    from spoken_lid.parameters.root import Parameters
    from spoken_lid.reporting.pages import check_page_destination

    if out and report and out.resolve() == report.resolve():
        raise ParameterError(f"--out and --report cannot both use {out}")
    destination = Destination(out, [corpus], overwrite) if out else None
    if report:
        check_page_destination(report)
    settings = Parameters().changed(params | report_parameters(**report_flags))
    found = audit_corpus(corpus, systems, params)
    if destination:
        write_rows(destination, list(found.table), lambda: found.table.to_dict("records"), {})
    top = found.table.head(_ROWS_PRINTED)[["path", "language", "suggested", "probability", "flag"]]
    lines = top.to_string(index=False, float_format="%.3f", na_rep="").split("\n")
    click.echo("\n".join([*map(printable, lines), "", str(found)]))
    if out:
        click.echo(f"Table: {out}")
    if report:
        title = f"Audit of {Path(corpus).absolute().name}"
        audit_page(found, title, corpus, settings.report).save(report)
        click.echo(f"Report: {report}")
