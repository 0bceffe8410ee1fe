"""Experiments side by side: their ranks, what was changed, and whether it mattered."""

import json
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spoken_lid.errors import CorpusError, ParameterError
from spoken_lid.parameters.root import flatten
from spoken_lid.reporting.bootstrap import Difference, paired_bootstrap
from spoken_lid.reporting.results import format_grid, results_table
from spoken_lid.reporting.trials import METRICS

_MOST_COLUMNS = 3
_MEASURES = ("cavg", "pooled_eer", "accuracy")


@dataclass(frozen=True)
class Experiment:
    """A finished run: its nested parameters, and the trials of its headline system."""

    name: str
    parameters: Mapping[str, Any]
    trials: pd.DataFrame


@dataclass(frozen=True)
class Comparison:
    """Experiments from best to worst. Print it."""

    metric: str
    results: pd.DataFrame  # by experiment: trials, conditions, and the measures
    parameters: pd.DataFrame  # by experiment: the parameters that differ, as text
    differences: dict[str, Difference | None]  # from the best; None without shared trials

    def __str__(self) -> str:
        measures = [name for name in self.results if name in METRICS]
        best = self.results.index[0]
        against = f"{METRICS[self.metric].heading} against {best} (95% interval)"
        headings = [METRICS[name].heading for name in measures]
        # Many differences, as from a preset, read better below the table than across it.
        beside = (
            self.parameters if self.parameters.shape[1] <= _MOST_COLUMNS else self.parameters[[]]
        )
        lines = [["Experiment", *beside, "Trials", *headings, against]]
        for name, row in self.results.iterrows():
            figures = [METRICS[measure].show(row[measure]) for measure in measures]
            lines.append(
                [name, *beside.loc[name], f"{row['trials']:.0f}", *figures, self._test(name)]
            )
        table = format_grid(lines, left=[*range(1 + beside.shape[1]), len(lines[0]) - 1])
        return "\n".join([table, *([] if beside.shape[1] else self._changes()), *self._notes()])

    def _changes(self) -> list[str]:
        best, lines = self.parameters.iloc[0], []
        for name, own in self.parameters.iterrows():
            if changes := [f"{key}={value}" for key, value in own[own != best].items()]:
                text = f"{name} differs from the best in {', '.join(changes)}"
                lines.append(textwrap.fill(text, 100, subsequent_indent="    "))
        return lines

    def _test(self, name: str) -> str:
        if name not in self.differences:
            return "best"
        difference = self.differences[name]
        if difference is None:
            return "not tested: no trials in common"
        return str(difference) if np.isnan(difference.p) else f"{difference.verdict}: {difference}"

    def _notes(self) -> list[str]:
        notes = [
            f"{name} and {self.results.index[0]} were not scored on the same trials and targets, "
            "so their figures do not compare"
            + (f"; the test uses the {difference.trials} that they share." if difference else ".")
            for name, difference in self.differences.items()
            if difference is None or not difference.same_trials
        ]
        if (self.results["conditions"] > 1).any():
            notes.append("Figures are means over the test sets and durations.")
        if len(self.results) > 1 and self.parameters.columns.empty:
            notes.append("The parameters are the same.")
        if len(self.differences) > 1:
            notes.append("Each p stands alone: it is not corrected for the number of experiments.")
        return notes


def compare_experiments(
    experiments: Sequence[Experiment], *, metric: str = "cavg", resamples: int = 1000, seed: int = 0
) -> Comparison:
    """Rank by ``metric``, and test each experiment against the best with a paired bootstrap."""
    trials = {experiment.name: experiment.trials for experiment in experiments}
    if not experiments or len(trials) < len(experiments):
        raise ParameterError("name one or more experiments to compare, each of them once")
    measures = list(dict.fromkeys([metric, *_MEASURES]))
    by_name = results_table(trials, metrics=measures).groupby("system", sort=False)
    results = by_name[measures].mean()
    results = results.assign(trials=by_name["trials"].sum(), conditions=by_name.size())
    results = results.sort_values(
        metric, ascending=not METRICS[metric].higher_is_better, kind="stable"
    ).rename_axis("experiment")

    best, *others = results.index
    differences: dict[str, Difference | None] = {}
    for name in others:
        try:
            differences[name] = paired_bootstrap(
                trials[name], trials[best], metric, resamples=resamples, seed=seed
            )
        except CorpusError:
            differences[name] = None

    settings = [flat_parameters(experiment.parameters) for experiment in experiments]
    parameters = pd.DataFrame(settings, index=list(trials)).fillna("-").loc[results.index]
    parameters = parameters.drop(columns="experiment", errors="ignore")  # the name, shown already
    return Comparison(metric, results, parameters.loc[:, parameters.nunique() > 1], differences)


def flat_parameters(parameters: Mapping[str, Any]) -> dict[str, str]:
    """Nested parameters by dotted key, with values as one would type them."""
    return {
        key: value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
        for key, value in flatten(parameters).items()
    }


def compare_folders(results: Iterable[Path], metric: str = "cavg") -> str:
    """The comparison of finished runs, each given by the folder of its trials."""
    experiments = []
    for folder in dict.fromkeys(results):
        parameters = json.loads((folder / "parameters.json").read_text(encoding="utf-8"))
        name = f"{parameters.pop('experiment')}/{folder.name}"
        if folder.name != "fusion":  # the only pipeline that reads it
            parameters.get("fusion", {}).pop("systems", None)
        experiments.append(Experiment(name, parameters, pd.read_parquet(folder / "trials.parquet")))
    # Only figures on the same recordings can be ranked.
    groups: dict[frozenset[str], list[Experiment]] = {}
    for experiment in experiments:
        groups.setdefault(frozenset(experiment.trials["path"]), []).append(experiment)
    return "\n\n".join(str(compare_experiments(each, metric=metric)) for each in groups.values())
