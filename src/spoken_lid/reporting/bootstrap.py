"""Confidence intervals and significance tests, by a bootstrap that resamples whole speakers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spoken_lid.core.arrays import Array, chunks
from spoken_lid.errors import CorpusError
from spoken_lid.metrics.weights import mean_of_defined
from spoken_lid.reporting.trials import METRICS, Condition, conditions, text_column

BETTER, WORSE, NOISE = "better", "worse", "within the noise"

_WEIGHTS_AT_ONCE = 1_000_000
# Resampling biases the convex-hull EERs down and the calibration error up, on small sets so much
# that an interval could miss its own estimate. So their resamples are centred on the estimate.
_BIASED = ("pooled_eer", "average_eer", "out_of_set_eer", "ece")
_IDENTITY = ("path", "channel", "start", "end", "truth")


@dataclass(frozen=True)
class Difference:
    """A measure of system A minus that of system B, on the trials that they share."""

    metric: str
    estimate: float
    low: float  # of the 95% interval
    high: float
    p: float  # two-sided
    verdict: str  # A is "better", "worse" or "within the noise"
    trials: int
    same_trials: bool

    def __str__(self) -> str:
        show = METRICS[self.metric].show
        estimate, low, high = (show(value, "+") for value in (self.estimate, self.low, self.high))
        if np.isnan(self.p):
            return f"{estimate} (too few speakers to test)"
        return f"{estimate} ({low} to {high}), p = {self.p:.3f}"


def resampled(condition: Condition, metric: str, *, resamples: int, seed: int) -> Array:
    """(resamples,) values of a measure. One seed draws the same speakers for every system."""
    if resamples <= 0 or condition.speakers.max() == 0:
        return np.full(max(resamples, 0), np.nan)
    batches = _speaker_weights(condition.speakers, resamples, seed)
    values = np.concatenate([condition.measure(metric, weights) for weights in batches])
    if metric in _BIASED:
        values = np.maximum(values - mean_of_defined(values) + condition.measure(metric), 0)
    return values


def interval(values: Array) -> tuple[float, float]:
    """The middle 95% of the resampled values that are defined."""
    defined = values[np.isfinite(values)]
    low, high = np.quantile(defined, [0.025, 0.975]) if defined.size else (np.nan, np.nan)
    return float(low), float(high)


def paired_bootstrap(
    trials_a: pd.DataFrame,
    trials_b: pd.DataFrame,
    metric: str = "cavg",
    *,
    resamples: int = 1000,
    seed: int = 0,
) -> Difference:
    """Test whether two systems differ, on the trials that both scored.

    With several test sets or durations, the measure is the mean over them, and a speaker who is
    drawn counts in all of them.
    """
    pairs = _shared_conditions(trials_a, trials_b)
    if not pairs:
        raise CorpusError("the two systems share no trials; score both on the same recordings")

    def gap(weights: Sequence[Array | None]) -> Array:
        gaps = [
            a.measure(metric, own) - b.measure(metric, own)
            for (a, b), own in zip(pairs, weights, strict=True)
        ]
        return mean_of_defined(np.array(gaps))

    estimate = float(gap([None] * len(pairs)))
    rows = pd.concat([a.rows for a, _ in pairs], ignore_index=True)
    speakers = replace(pairs[0][0], rows=rows).speakers
    ends = np.cumsum([len(a.rows) for a, _ in pairs])[:-1]
    gaps = np.concatenate(
        [
            gap(np.split(batch, ends, axis=1))
            for batch in _speaker_weights(speakers, resamples, seed)
        ]
        or [np.empty(0)]
    )
    gaps = gaps[np.isfinite(gaps) & (speakers.max() > 0)]
    low, high = interval(gaps)
    tail = min((gaps <= 0).sum(), (gaps >= 0).sum())
    p = min(1.0, 2 * (tail + 1) / (len(gaps) + 1)) if len(gaps) else np.nan
    verdict = NOISE
    if p < 0.05:
        verdict = BETTER if (low + high > 0) == METRICS[metric].higher_is_better else WORSE
    same = len(rows) == len(trials_a) == len(trials_b) and all(
        set(a.languages) == set(b.languages) for a, b in pairs
    )
    return Difference(metric, estimate, low, high, float(p), verdict, len(rows), same)


def _speaker_weights(speakers: Array, resamples: int, seed: int) -> Iterator[Array]:
    """Batches of (resamples, rows) weights: how many times each row's speaker was drawn."""
    random = np.random.default_rng(seed)
    count = speakers.max() + 1
    for batch in chunks(resamples, max(1, _WEIGHTS_AT_ONCE // len(speakers))):
        draws = random.integers(count, size=(batch.stop - batch.start, count))
        times = np.array([np.bincount(draw, minlength=count) for draw in draws], dtype=np.float64)
        yield times.take(speakers, axis=1)


def _shared_conditions(
    trials_a: pd.DataFrame, trials_b: pd.DataFrame
) -> list[tuple[Condition, Condition]]:
    others = {(one.test_set, one.duration): one for one in conditions(trials_b)}
    pairs = []
    for a in conditions(trials_a):
        if (b := others.get((a.test_set, a.duration))) is None:
            continue
        position = _identities(b.rows).get_indexer(_identities(a.rows))
        if (shared := position >= 0).any():
            pairs.append(
                (replace(a, rows=a.rows[shared]), replace(b, rows=b.rows.iloc[position[shared]]))
            )
    return pairs


def _identities(rows: pd.DataFrame) -> pd.MultiIndex:
    keys = pd.DataFrame({name: text_column(rows, name) for name in _IDENTITY})
    return pd.MultiIndex.from_frame(keys.assign(copy=keys.groupby(list(_IDENTITY)).cumcount()))
