from typing import Any

import pandas as pd

from spoken_lid.corpora.layouts.lre import format_nist_results
from spoken_lid.metrics import detection_llrs
from spoken_lid.parameters.root import Parameters
from spoken_lid.recognition.model import Model
from spoken_lid.reporting import scored_recordings
from spoken_lid.reporting.pages import Page
from spoken_lid.reporting.report import RunSummary, render_report
from spoken_lid.reporting.results import format_results
from spoken_lid.reporting.trials import SCORE, conditions
from spoken_lid.reporting.used_parameters import used_parameters
from spoken_lid.stages.session_table import SessionTable


def make_trials(parameters: Parameters, *scored: Any) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The trials, and the parameters that made them.

    One node gives both, so that a failed run cannot leave its parameters beside older trials.
    """
    trials = scored_recordings.make_trials(*scored, fusion=parameters.fusion, seed=parameters.seed)
    return trials, parameters.model_dump(mode="json")


def gather_notes(warnings: list[str], fold_notes: list[str], trials: pd.DataFrame) -> list[str]:
    """What a reader of the results should know."""
    if (trials["test_set"] != scored_recordings.CROSS_VALIDATED).any():
        return warnings
    cause = "The corpus has no test rows, so every row trained and the results are cross-validated."
    return [*warnings, cause, *fold_notes]


def write_nist_results(trials: pd.DataFrame) -> dict[str, str]:
    """The text of a result file for each test set, with ratios among that set's own targets."""
    files: dict[str, str] = {}
    for condition in conditions(trials):
        scores = condition.rows[[SCORE + name for name in condition.languages]].to_numpy()
        llrs = pd.DataFrame(detection_llrs(scores), columns=condition.languages)
        name = condition.test_set.removesuffix(" (uncalibrated)")
        files[name] = files.get(name, "") + format_nist_results(condition.rows, llrs)
    return files


def write_report(
    trials: dict[str, pd.DataFrame],
    notes: list[str],
    parameters: Parameters,
    timings: dict[str, float],
    partitions: dict[str, pd.DataFrame],
    model: Model,
    sessions: SessionTable,
) -> Page:
    copies = "+".join(sorted(set(sessions.copies) - {""})) or "[]"
    run = RunSummary(
        f"{parameters.experiment}: {list(trials)[-1]}",
        trials,
        notes,
        {name: table for name, table in partitions.items() if len(table)},
        used_parameters(model, {"augment.copies": copies}),
        timings,
        parameters.corpus.path,
        parameters.report,
    )
    return render_report(run)


def summarise(results: pd.DataFrame, notes: list[str]) -> str:
    return "\n\n".join([format_results(results).rstrip(), *notes]) + "\n"


def record_timings(timings: dict[str, float], _results: pd.DataFrame) -> dict[str, float]:
    """Each node's seconds. The results are an input only so that this runs after the training."""
    return {node: round(seconds, 3) for node, seconds in timings.items()}
