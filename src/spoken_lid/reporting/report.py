"""The report of one run, as a single HTML file."""

import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import pandas as pd

from spoken_lid.core.files import AnyPath
from spoken_lid.errors import ParameterError
from spoken_lid.parameters.report import ReportSettings
from spoken_lid.reporting import breakdowns
from spoken_lid.reporting.compare import flat_parameters
from spoken_lid.reporting.pages import Cell, Page, check_page_destination, measured, render
from spoken_lid.reporting.playlist import Playlist
from spoken_lid.reporting.results import results_table, shown_columns
from spoken_lid.reporting.trials import METRICS, condition_name, scored_languages

_PACKAGES = ("spoken-lid", "numpy", "scipy", "numba", "scikit-learn", "pandas", "kedro", "torch")
_HEADLINE_MEASURES = ("accuracy", "cavg", "pooled_eer", "ece")
_SCORES_TO_RESAMPLE = 30_000_000


@dataclass(frozen=True)
class RunSummary:
    """What a report shows."""

    title: str
    trials: Mapping[str, pd.DataFrame]
    """By system. The last is the headline."""
    notes: Sequence[str] = ()
    """Caveats, shown above the results."""
    partitions: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """By system."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    timings: Mapping[str, float] = field(default_factory=dict)
    """In seconds."""
    corpus: AnyPath | None = None
    """Paths are shown relative to it."""
    settings: ReportSettings = field(default_factory=ReportSettings)


def write_report(run: RunSummary, path: AnyPath) -> None:
    """Write the report. It may replace an earlier report, but no other file."""
    check_page_destination(path)
    render_report(run).save(path)


def render_report(run: RunSummary, *, resamples: int | None = None, seed: int = 0) -> Page:
    """The page. ``resamples`` defaults to 1,000, falling to 200 as the scores grow many."""
    from spoken_lid.reporting import figures  # loads Matplotlib, which `evaluate` seldom needs

    if not run.trials or not all(len(trials) for trials in run.trials.values()):
        raise ParameterError("a report needs at least one scored recording for every system")
    system, trials = list(run.trials.items())[-1]
    if resamples is None:
        scores = sum(len(one) * len(scored_languages(one)) for one in run.trials.values())
        resamples = max(200, min(1000, round(_SCORES_TO_RESAMPLE // scores, -2)))
    table = results_table(run.trials, resamples=resamples, seed=seed)
    headings, measures = shown_columns(table)
    own = table[table["system"] == system]
    headline = own.loc[own["trials"].idxmax()].to_dict()
    decided = breakdowns.decisions(trials)
    matrix = breakdowns.confusion_matrix(decided)
    mistakes = breakdowns.confident_mistakes(decided)
    playlist = Playlist(run.corpus, run.settings)
    html = render(
        "report.html",
        title=run.title,
        notes=run.notes,
        run=run,
        system=system,
        languages=len(scored_languages(trials)),
        headline=headline,
        condition=condition_name(headline["test_set"], headline["duration"]),
        tiles={METRICS[name].heading: measured(headline, name) for name in _HEADLINE_MEASURES},
        resamples=resamples,
        headings=[_label(name, text) for name, text in headings.items()]
        + [Cell(METRICS[name].heading, style="number") for name in measures],
        results=[
            [_label(name, row[name]) for name in headings]
            + [measured(row, name) for name in measures]
            for row in table.to_dict("records")
        ],
        det_panels=figures.det_panels(run.trials),
        reliability=figures.reliability_figure(trials) if len(decided) else None,
        matrix=matrix,
        pairs=breakdowns.confused_pairs(matrix).to_dict("records"),
        groups=breakdowns.errors_by_group(decided),
        mistakes=playlist.add(mistakes),
        partitions={
            name: chosen.assign(words=breakdowns.partitions_in_words(chosen)).to_dict("records")
            for name, chosen in run.partitions.items()
            if len(chosen)
        },
        parameters=flat_parameters(run.parameters),
        versions=_versions(),
    )
    return Page(html, playlist)


def _label(column: str, value: object) -> Cell:
    return Cell(str(value), style="" if column in ("system", "test_set") else "number")


def _versions() -> dict[str, str]:
    found = {"Python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
