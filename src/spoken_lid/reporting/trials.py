"""Tables of trials, and their measures. A trial is a test recording with its label and scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from spoken_lid import metrics
from spoken_lid.core.arrays import Array
from spoken_lid.errors import CorpusError, ParameterError
from spoken_lid.metrics.weights import Measure

SCORE = "score:"
# Systems that publish ratios or decisions of their own are judged on those.
LLR = "llr:"
ACCEPT = "accept:"


def build_trials(rows: pd.DataFrame, languages: Sequence[str], values: Array) -> pd.DataFrame:
    """A manifest's rows joined to their ``values``: the seconds of speech, the out-of-set
    probability, and each language's log-likelihood. All are NaN where there was no speech."""
    columns = ["speech_seconds", "out_of_set", *(SCORE + name for name in languages)]
    scored = pd.DataFrame(values, rows.index, columns)
    scored.loc[np.isnan(values[:, 0]), scored.columns != "out_of_set"] = 0.0
    return pd.concat([rows.drop(columns=columns, errors="ignore"), scored], axis=1)


def text_column(trials: pd.DataFrame, name: str) -> pd.Series:
    """A column as text, with "" where it or a value is missing."""
    if name not in trials:
        return pd.Series("", index=trials.index, dtype=str)
    return trials[name].astype(str).fillna("")


def scored_languages(trials: pd.DataFrame) -> list[str]:
    """The languages that have a column of scores."""
    return [name.removeprefix(SCORE) for name in trials.columns if name.startswith(SCORE)]


@dataclass(frozen=True)
class Condition:
    """The trials of one test set and nominal duration, against that set's target languages."""

    test_set: str
    duration: str
    rows: pd.DataFrame
    languages: list[str]

    @property
    def name(self) -> str:
        return condition_name(self.test_set, self.duration)

    @cached_property
    def truth(self) -> Array:
        return pd.Index(self.languages).get_indexer(text_column(self.rows, "truth"))

    @cached_property
    def in_set(self) -> Array:
        return self.truth != metrics.OUT_OF_SET

    @cached_property
    def silent(self) -> Array:
        """A mask of the recordings without speech, for which no language was named."""
        if "speech_seconds" not in self.rows:
            return np.zeros(len(self.rows), dtype=bool)
        return self.rows["speech_seconds"].to_numpy(np.float64) == 0

    @cached_property
    def scores(self) -> Array:
        return np.where(self.silent[:, None], 0.0, self._columns(SCORE))

    @cached_property
    def llrs(self) -> Array:
        narrowed = len(self.languages) < len(scored_languages(self.rows))
        if self.has(ACCEPT) or (self.has(LLR) and not narrowed):
            return self._columns(LLR)
        return metrics.detection_llrs(self.scores)

    @cached_property
    def accepted(self) -> Array:
        return self._columns(ACCEPT) > 0 if self.has(ACCEPT) else self.llrs > 0

    @cached_property
    def out_of_set(self) -> Array | None:
        """Each trial's out-of-set probability, or None unless all the speech has one."""
        if "out_of_set" not in self.rows:
            return None
        chance = np.where(self.silent, 0.5, self.rows["out_of_set"].to_numpy(np.float64))
        return None if np.isnan(chance).any() else chance

    @cached_property
    def accepted_in_open_set(self) -> Array | None:
        if (text_column(self.rows, "condition") == "open_set").all() and self.has(ACCEPT):
            return self.accepted
        if self.out_of_set is None:
            return None
        # The probability was stated against all of the system's languages, not just the targets.
        known = self.rows[[SCORE + name for name in scored_languages(self.rows)]]
        unknown = metrics.out_of_set_log_likelihood(known.fillna(0.0), self.out_of_set)
        llrs = metrics.detection_llrs(self.scores, out_of_set=unknown)
        return (llrs > 0) & ~self.silent[:, None]

    @cached_property
    def speakers(self) -> Array:
        """A number for each row's speaker. A recording without one counts as its own speaker."""
        names = text_column(self.rows, "speaker")
        for column in ("recording", "path"):
            names = names.where(names != "", text_column(self.rows, column))
        names = names.where(names != "", np.arange(len(names)).astype(str))
        return pd.factorize(names, sort=True)[0]

    def has(self, prefix: str) -> bool:
        return prefix + self.languages[0] in self.rows

    def measure(self, metric: str, weights: Array | None = None) -> Measure:
        """One of `METRICS`; with ``weights`` (resamples, rows), one value for each resample."""
        if metric not in METRICS:
            raise ParameterError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}")
        return METRICS[metric].compute(self, weights)

    def _columns(self, prefix: str) -> Array:
        return self.rows[[prefix + name for name in self.languages]].to_numpy(np.float64)


def condition_name(test_set: str, duration: str) -> str:
    """For instance "lre03, 30 s"."""
    return ", ".join(filter(None, [test_set, duration and f"{duration} s"])) or "all trials"


def conditions(trials: pd.DataFrame) -> list[Condition]:
    """The trials by test set, and within one from the longest nominal duration to the shortest."""
    scored = scored_languages(trials)
    keys = pd.DataFrame({name: text_column(trials, name) for name in ("test_set", "duration")})
    found = []
    for (test_set, duration), index in keys.groupby(["test_set", "duration"]).indices.items():
        rows = trials.iloc[index].reset_index(drop=True)
        lists = text_column(rows, "targets").unique()
        targets = {name for names in lists for name in (names.split("|") if names else scored)}
        # Where dialects are scored apart, those of a target language are targets.
        targets |= set(text_column(rows, "truth")[text_column(rows, "language").isin(targets)])
        languages = [name for name in scored if name in targets]
        if len(languages) < 2:
            raise CorpusError(
                f"{condition_name(test_set, duration)}: fewer than two of the target languages "
                f"({', '.join(sorted(targets))}) have scores; use a system that knows them"
            )
        found.append(Condition(test_set, duration, rows, languages))
    found.sort(key=lambda one: (len(one.duration), one.duration), reverse=True)
    return sorted(found, key=lambda one: one.test_set)


@dataclass(frozen=True)
class Metric:
    """How a measure is computed and shown."""

    heading: str
    compute: Callable[[Condition, Array | None], Measure]
    scale: float = 1.0
    decimals: int = 4
    higher_is_better: bool = False

    def show(self, value: float, sign: str = "") -> str:
        return "-" if np.isnan(value) else f"{value * self.scale:{sign}.{self.decimals}f}"


def _undefined(weights: Array | None) -> Measure:
    return np.nan if weights is None else np.full(len(weights), np.nan)


def _open_set_cavg(trials: Condition, weights: Array | None) -> Measure:
    if trials.in_set.all() or trials.accepted_in_open_set is None:
        return _undefined(weights)
    return metrics.cavg(trials.accepted_in_open_set, trials.truth, open_set=True, weights=weights)


def _out_of_set_eer(trials: Condition, weights: Array | None) -> Measure:
    if trials.in_set.all() or trials.out_of_set is None:
        return _undefined(weights)
    if weights is not None:
        weights = weights[:, np.argsort(trials.in_set, kind="stable")]
    chance = trials.out_of_set
    return metrics.equal_error_rate(chance[~trials.in_set], chance[trials.in_set], weights=weights)


METRICS = {
    "accuracy": Metric(
        "Accuracy %", lambda c, w: metrics.accuracy(c.scores, c.truth, weights=w), 100, 1, True
    ),
    "pooled_eer": Metric(
        "Pooled EER %", lambda c, w: metrics.pooled_eer(c.llrs, c.truth, weights=w), 100, 2
    ),
    "average_eer": Metric(
        "Average EER %", lambda c, w: metrics.average_eer(c.llrs, c.truth, weights=w), 100, 2
    ),
    "cavg": Metric("Cavg", lambda c, w: metrics.cavg(c.accepted, c.truth, weights=w)),
    "cllr": Metric("Cllr", lambda c, w: metrics.multiclass_cllr(c.scores, c.truth, weights=w)),
    "ece": Metric(
        "ECE", lambda c, w: metrics.expected_calibration_error(c.scores, c.truth, weights=w), 1, 3
    ),
    "open_set_cavg": Metric("Open-set Cavg", _open_set_cavg),
    "out_of_set_eer": Metric("Out-of-set EER %", _out_of_set_eer, 100, 2),
}
