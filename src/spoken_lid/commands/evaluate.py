"""Commands that measure a model, or any system's scores."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from spoken_lid.commands import options
from spoken_lid.recognition.ready import load_recognizer

logger = logging.getLogger(__name__)


def report_options(command: Callable[..., None]) -> Callable[..., None]:
    """--report, and the two flags that `report_parameters` reads."""
    for option in (
        click.option("--show-names", is_flag=True, help="Show full paths and speakers in it."),
        click.option("--embed-audio", is_flag=True, help="Put the listed recordings' audio in it."),
        click.option("--report", type=Path, metavar="FILE.html", help="Also write a report."),
    ):
        command = option(command)
    return command


def report_parameters(**flags: bool) -> dict[str, Any]:
    return {f"report.{name}": True for name, is_set in flags.items() if is_set}


@click.command()
@click.argument("model")
@click.argument("corpus")
@click.option(
    "--languages",
    multiple=True,
    callback=options.split_commas,
    metavar="en,de",
    help="Narrow the candidates.  [default: all of the model's]",
)
@report_options
@options.params
@options.phones
@options.workers
@options.device
def evaluate(
    model: str,
    corpus: str,
    languages: list[str] | None,
    report: Path | None,
    params: dict[str, Any],
    phones: tuple[str, ...],
    workers: int | None,
    device: str,
    **report_flags: bool,
) -> None:
    """Score a model on a labelled corpus.

    Its test rows are used, or all of its rows if it has none. It is read with the corpus.*
    parameters that trained the model; --params changes them.
    """
    from spoken_lid.core.arrays import use_device
    from spoken_lid.reporting.evaluation import evaluate_corpus
    from spoken_lid.reporting.pages import check_page_destination
    from spoken_lid.reporting.report import write_report
    from spoken_lid.reporting.results import format_results, results_table

    if report:
        check_page_destination(report)
    recognizer, name = load_recognizer(model, phones), Path(model).stem
    params |= report_parameters(**report_flags)
    with use_device(device):
        run = evaluate_corpus(
            recognizer, corpus, params, name=name, languages=languages, workers=workers
        )
    click.echo(format_results(results_table(run.trials)))
    for note in run.notes[len(recognizer.model.warnings) :]:
        logger.warning(note)
    if report:
        write_report(run, report)
        click.echo(f"Report: {report}")


@click.command()
@click.argument("scores")
@click.argument("key")
@click.option(
    "--kind",
    type=click.Choice(["auto", "log-likelihood", "llr", "probability"]),
    default="auto",
    show_default=True,
    help="What the scores are.",
)
@click.option(
    "--json", "as_json", is_flag=True, help="Print every measure, one JSON object a line."
)
def score(scores: str, key: str, kind: str, as_json: bool) -> None:
    """Measure any system's SCORES against a KEY of true languages."""
    from spoken_lid.reporting.keys import read_systems
    from spoken_lid.reporting.results import format_results, results_table

    table = results_table(read_systems(scores, key, kind=kind))
    click.echo(
        table.to_json(orient="records", lines=True).strip() if as_json else format_results(table)
    )
