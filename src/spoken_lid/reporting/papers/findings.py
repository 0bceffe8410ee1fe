"""Testing a paper's findings on our trials, and tables of our results beside the paper's."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from spoken_lid.reporting.bootstrap import BETTER, NOISE, WORSE, paired_bootstrap
from spoken_lid.reporting.pages import Cell, measured
from spoken_lid.reporting.results import results_table
from spoken_lid.reporting.trials import METRICS, condition_name

HELD, FAILED, NOT_TESTED = "held", "failed", "not tested"
EER = "pooled_eer"


@dataclass(frozen=True)
class Outcome:
    """One test of a finding. A difference is in pooled EER, as a fraction."""

    test: str
    verdict: str = NOT_TESTED
    evidence: str = "not run on this corpus"
    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan


@dataclass(frozen=True)
class Bench:
    """Makes the significance tests and tables of a page, all with the same bootstrap settings."""

    resamples: int = 1000
    seed: int = 0

    def beats(self, test: str, winner: pd.DataFrame | None, loser: pd.DataFrame | None) -> Outcome:
        """Test the claim that ``winner`` has the lower pooled EER."""
        if winner is None or loser is None:
            return Outcome(test)
        gap = paired_bootstrap(winner, loser, EER, resamples=self.resamples, seed=self.seed)
        verdict = {BETTER: HELD, WORSE: FAILED, NOISE: NOISE}[gap.verdict]
        shared = "" if gap.same_trials else f", on the {gap.trials} trials that they share"
        verdict = NOT_TESTED if np.isnan(gap.p) else verdict
        return Outcome(test, verdict, f"{gap}{shared}", gap.estimate, gap.low, gap.high, gap.p)

    def table(
        self,
        ours: Mapping[str, pd.DataFrame | None],
        published: Mapping[str, Mapping[str, float | Sequence[float]]],
        metrics: Sequence[str] = (EER,),
    ) -> pd.DataFrame:
        """Our rows of `results_table`, then the paper's, told apart by ``source``.

        ``published`` maps each system, and then each test set, to the metrics in per cent.
        """
        run = {name: trials for name, trials in ours.items() if trials is not None}
        table = results_table(run, resamples=self.resamples, seed=self.seed, metrics=metrics)
        records = [{"source": "ours", **row} for row in table.to_dict("records") if row["trials"]]
        records += [
            {"source": "published", "system": system, "test_set": name, "duration": "30"}
            | dict(zip(metrics, (np.atleast_1d(percent) / 100).round(6), strict=True))
            for system, by_test_set in published.items()
            for name, percent in by_test_set.items()
        ]
        order = {name: place for place, name in enumerate({**ours, **published})}
        records.sort(key=lambda record: order[record["system"]])
        return pd.DataFrame(records, columns=["source", *table.columns])


def findings_table(outcomes: Mapping[str, Sequence[Outcome]]) -> pd.DataFrame:
    """A row for each test, with its finding and that finding's overall verdict."""
    return pd.DataFrame(
        {"finding": finding, "finding_verdict": _overall(tests), **asdict(test)}
        for finding, tests in outcomes.items()
        for test in tests
    )


def side_by_side(table: pd.DataFrame) -> tuple[list[Cell], list[list[Cell]]]:
    """`Bench.table` as headings and cells: a row a system, our columns and then the paper's."""
    rows = {
        (row["source"], condition_name(row["test_set"], row["duration"]), row["system"]): row
        for row in table.to_dict("records")
    }
    sets = sorted(dict.fromkeys(key[:2] for key in rows), key=lambda key: key[0] != "ours")
    columns = [(*key, metric) for key in sets for metric in METRICS if metric in table]
    styles = {"ours": "number", "published": "published"}

    def cell(system: str, source: str, condition: str, metric: str) -> Cell:
        row = rows.get((source, condition, system))
        shown = measured(row, metric) if row else Cell("–")
        return Cell(shown.text, shown.below, styles[source])

    headings = [
        Cell(METRICS[metric].heading, f"{source}: {condition}", styles[source])
        for source, condition, metric in columns
    ]
    return [Cell("System"), *headings], [
        [Cell(system), *(cell(system, *column) for column in columns)]
        for system in table["system"].unique()
    ]


def _overall(tests: Sequence[Outcome]) -> str:
    verdicts = {test.verdict for test in tests}
    return next((verdict for verdict in (FAILED, NOISE, HELD) if verdict in verdicts), NOT_TESTED)
