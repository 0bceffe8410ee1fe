"""The command that finds wrong labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spoken_lid.commands import options
from spoken_lid.commands.evaluate import report_options, report_parameters

if TYPE_CHECKING:
    import pandas as pd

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
    from spoken_lid.corpora import list_corpus
    from spoken_lid.parameters.root import Parameters
    from spoken_lid.reporting.pages import check_page_destination

    destination = Destination(out, [corpus], overwrite) if out else None
    if report:
        check_page_destination(report)
    settings = Parameters().changed(params | report_parameters(**report_flags))
    listing = list_corpus(corpus, settings.corpus, labelled=True)
    found = audit_corpus(listing.manifest, systems, params)
    table = _table(found.rows, listing)
    if destination:
        records = table.to_dict("records")
        write_rows(destination, list(table), lambda: records, {})
    top = table.head(_ROWS_PRINTED)[["path", "language", "suggested", "probability", "flag"]]
    click.echo(f"{top.to_string(index=False, float_format='%.3f', na_rep='')}\n\n{found}")
    if out:
        click.echo(f"Table: {out}")
    if report:
        title = f"Audit of {Path(corpus).absolute().name}"
        audit_page(found, title, corpus, settings.report).save(report)
        click.echo(f"Report: {report}")


def _table(rows: "pd.DataFrame", listing: Any) -> "pd.DataFrame":
    """The columns for the user, with each path as the corpus has it."""
    table = rows.assign(language=rows["truth"])
    if listing.path_column:
        typed = [row.get(listing.path_column) for row in listing.rows()]
        pairs = zip((typed[row] for row in rows["row"]), rows["path"], strict=True)
        table["path"] = [own if isinstance(own, str) else found for own, found in pairs]
    columns = ["path", "language", "suggested", "probability", "flag", "row", "speaker", "split"]
    columns += ["channel"] * bool((rows["channel"] >= 0).any())
    return table[columns + [name for name in ("start", "end") if rows[name].notna().any()]]
