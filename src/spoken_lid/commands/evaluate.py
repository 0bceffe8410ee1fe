"""Commands that measure a model, or any system's scores."""

import logging
from pathlib import Path

import click

from spoken_lid.commands import options
from spoken_lid.commands.identify import load_recognizer
from spoken_lid.errors import ParameterError

logger = logging.getLogger(__name__)


@click.command()
@click.argument("model")
@click.argument("corpus")
@click.option("--report", type=Path, metavar="FILE.html", help="Also write a full report.")
@options.phones
@options.workers
@options.device
def evaluate(
    model: str,
    corpus: str,
    report: Path | None,
    phones: tuple[str, ...],
    workers: int | None,
    device: str,
) -> None:
    """Score a model on a corpus's test rows, or on all of them if it has none."""
    from spoken_lid.core.arrays import use_device
    from spoken_lid.reporting.evaluation import evaluate_corpus
    from spoken_lid.reporting.results import format_results, results_table

    if report and (report.is_dir() or (report.exists() and report.suffix.lower() != ".html")):
        raise ParameterError(f"{report} is not an HTML file and would be lost; choose another name")
    recognizer = load_recognizer(model, phones)
    with use_device(device):
        run = evaluate_corpus(recognizer, corpus, name=Path(model).stem, workers=workers)
    click.echo(format_results(results_table(run.trials)))
    for note in run.notes[len(recognizer.model.warnings) :]:
        logger.warning(note)
    if report:
        from spoken_lid.reporting.report import write_report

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
    """Give the metrics for any system's SCORES, against a KEY of true languages."""
    from spoken_lid.reporting.keys import read_systems
    from spoken_lid.reporting.results import format_results, results_table

    table = results_table(read_systems(scores, key, kind=kind))
    click.echo(
        table.to_json(orient="records", lines=True).strip() if as_json else format_results(table)
    )
