"""The table of results: one row for each system, test set and nominal duration."""

from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import east_asian_width

import numpy as np
import pandas as pd

from spoken_lid.reporting.bootstrap import interval, resampled
from spoken_lid.reporting.trials import METRICS, conditions

_LABELS = {"system": "System", "test_set": "Test set", "duration": "Seconds"}
_COUNTS = ["trials", "out_of_set_trials", "no_speech", "speakers"]


def results_table(
    trials_by_system: Mapping[str, pd.DataFrame],
    *,
    resamples: int = 0,
    seed: int = 0,
    metrics: Sequence[str] = tuple(METRICS),
) -> pd.DataFrame:
    """Every measure as a fraction (Cllr in bits), NaN where the trials cannot define it.

    The columns are system, test_set, duration, trials (in set), out_of_set_trials, no_speech,
    speakers, and the ``metrics``. With ``resamples``, each measure also has ``_low`` and
    ``_high``, the ends of its 95% bootstrap interval over speakers.
    """
    records = []
    for system, trials in trials_by_system.items():
        for condition in conditions(trials):
            record: dict[str, Any] = {
                "system": system,
                "test_set": condition.test_set,
                "duration": condition.duration,
                "trials": int(condition.in_set.sum()),
                "out_of_set_trials": int((~condition.in_set).sum()),
                "no_speech": int(condition.silent.sum()),
                "speakers": int(condition.speakers.max()) + 1,
            }
            for metric in metrics:
                record[metric] = condition.measure(metric)
                if resamples > 0 and not np.isnan(record[metric]):
                    values = resampled(condition, metric, resamples=resamples, seed=seed)
                    record[f"{metric}_low"], record[f"{metric}_high"] = interval(values)
            records.append(record)
    suffixes = ("", "_low", "_high") if resamples > 0 else ("",)
    measures = [metric + suffix for metric in metrics for suffix in suffixes]
    return pd.DataFrame(records, columns=[*_LABELS, *_COUNTS, *measures])


def shown_columns(table: pd.DataFrame) -> tuple[dict[str, str], list[str]]:
    """The columns that are not empty: the headings of labels and counts, and the measures."""
    headings = {name: text for name, text in _LABELS.items() if (table[name] != "").any()}
    headings["trials"] = "Trials"
    for name, text in {"out_of_set_trials": "Out of set", "no_speech": "No speech"}.items():
        if table[name].any():
            headings[name] = text
    return headings, [name for name in METRICS if name in table and table[name].notna().any()]


def format_results(table: pd.DataFrame) -> str:
    """The results as plain text, with any intervals on a line below their values."""
    headings, measures = shown_columns(table)
    lines = [[*headings.values(), *(METRICS[name].heading for name in measures)]]
    for row in table.to_dict("records"):
        labels = [str(row[name]) for name in headings]
        lines.append(labels + [METRICS[name].show(row[name]) for name in measures])
        if any(spans := [format_interval(row, name) for name in measures]):
            lines.append(["  95% interval", *[""] * (len(headings) - 1), *spans])
    return format_grid(lines, left=range(len(headings.keys() & _LABELS.keys())))


def format_interval(row: Mapping[Any, Any], metric: str) -> str:
    """A row's interval for one measure, or "" if it has none."""
    low, high = (row.get(f"{metric}_{end}", np.nan) for end in ("low", "high"))
    return "" if np.isnan(low) else f"{METRICS[metric].show(low)}-{METRICS[metric].show(high)}"


def format_grid(lines: list[list[str]], *, left: Sequence[int]) -> str:
    """A text table. The columns whose indices are in ``left`` align left, and the rest right."""
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - _width(cell))
        return cell + padding if column in left else padding + cell

    return "\n".join(
        "  ".join(padded(*cell) for cell in enumerate(line)).rstrip() for line in lines
    )


def _width(text: str) -> int:
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)
