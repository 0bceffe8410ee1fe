"""The language at each moment of a recording: its turns, and their spans."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spoken_lid.core.arrays import Array, log_softmax
from spoken_lid.recognition.segments import Segment

_LONGEST_PAUSE_SECONDS = 3.0  # within a span
# What a change of language costs, in nats: in unbroken speech, and in a pause of that length.
_CHANGE_NATS = (2.5, 0.5)
# It costs more, the less of the new language there is. A recording counts as this much longer.
_UNHEARD_SECONDS = 60.0
_MIXTURE_NATS = 4.0  # what it costs besides for a recording to change its language at all
_MOST_NATS_A_SECOND = 3.0  # so that one confident mistake on a few words cannot pay for a turn


class Span(NamedTuple):
    """Speech in one language, with its short pauses. Times are in seconds of the recording."""

    start: float
    end: float
    language: str
    probability: float
    """That ``language`` is right."""


def find_turns(log_likelihoods: Array, segments: Sequence[Segment]) -> list[slice]:
    """The runs of segments in one language, on the best path through (segments, languages)."""
    seconds = np.array([np.diff(each.spans).sum() for each in segments])
    log_posteriors = log_softmax(log_likelihoods)
    rarity = -np.log((seconds @ np.exp(log_posteriors) + 1) / (seconds.sum() + _UNHEARD_SECONDS))
    pauses = [after.spans[0, 0] - before.spans[-1, 1] for before, after in pairwise(segments)]
    costs = np.interp(pauses, [0, _LONGEST_PAUSE_SECONDS], _CHANGE_NATS)
    totals = np.maximum(log_posteriors, -_MOST_NATS_A_SECOND * seconds[:, None])
    totals[0] -= rarity
    unmixed = totals.sum(axis=0).max()
    for t, cost in enumerate(costs):
        totals[t + 1] += np.maximum(totals[t], totals[t].max() - cost - rarity)
    if totals[-1].max() - _MIXTURE_NATS < unmixed:
        return [slice(0, len(totals))]
    edges, language = [len(totals)], totals[-1].argmax()
    for t in reversed(range(len(costs))):
        if totals[t, language] < totals[t].max() - costs[t] - rarity[language]:
            edges.append(t + 1)
            language = totals[t].argmax()
    return [slice(*ends) for ends in pairwise([0, *reversed(edges)])]


def join_speech(
    segments: Sequence[Segment], max_seconds: float | None = None
) -> list[tuple[float, float]]:
    """The start and end of each span that their speech makes, across short pauses."""
    pieces = np.concatenate([each.spans for each in segments]).round(3)
    runs = np.split(pieces, np.flatnonzero(_pauses(pieces) > _LONGEST_PAUSE_SECONDS) + 1)
    if max_seconds is None:
        return [(run[0, 0].item(), run[-1, 1].item()) for run in runs]
    levels = np.concatenate([each.levels for each in segments])
    return [span for run in runs for span in _cut_at_pauses(run, levels, max_seconds)]


def _cut_at_pauses(pieces: Array, levels: Array, most: float) -> Iterator[tuple[float, float]]:
    """Cut in the longest pause that is in reach or, with none, at the quietest moment."""
    start, last = pieces[0, 0].item(), pieces[-1, 1].item()
    pauses = _pauses(pieces)
    while last - start > most:
        # Neither this span nor what remains should be a scrap.
        low, high = start + most / 3, min(start + most - 1e-3, last - most / 3)
        in_reach = (
            pauses * (pieces[1:, 0] > low) * (pieces[:-1, 1] <= high) * (pieces[:-1, 1] > start)
        )
        if in_reach.max(initial=0) > 0:
            end, following = pieces.ravel()[2 * in_reach.argmax() + 1 :][:2].tolist()
        else:
            end = following = round(_quietest(levels, low, high), 3)
        yield start, end
        start = following
    yield start, last


def _quietest(levels: Array, low: float, high: float) -> float:
    """The time between these two with the least power in the 0.3 s around it."""
    times, power = levels[slice(*np.searchsorted(levels[:, 0], [low, high]))].T
    if len(times) < 3:
        return high
    return float(times[1 + np.convolve(power, [1, 2, 1], "valid").argmin()])


def _pauses(pieces: Array) -> Array:
    return pieces[1:, 0] - pieces[:-1, 1]
