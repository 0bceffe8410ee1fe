"""The language at each moment of a recording."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array

WINDOW_SECONDS = 3.0
_SWITCH_PROBABILITY = 0.005  # from one window to the next
_WINDOW_FLOOR = -7.0  # nats: one confident mistake must not pay for two switches
_LONGEST_PAUSE_SECONDS = 3.0


class Span(NamedTuple):
    """Seconds of the recording."""

    start: float
    end: float
    language: str


def cut_windows(speech: Speech) -> list[Speech]:
    """A session in equal parts of about `WINDOW_SECONDS`."""
    count = max(1, round(speech.seconds / WINDOW_SECONDS))
    parts = (speech.cut(*ends) for ends in pairwise(np.linspace(0, speech.seconds, count + 1)))
    levelled = (Speech.normalised(part.samples, part.sample_rate, part.spans) for part in parts)
    return [replace(window, origin=speech.origin) for window in levelled]


def smooth(log_posteriors: Array) -> Array:
    """(windows,) languages on the best path through (windows, languages) that seldom switches."""
    allowed = np.isfinite(log_posteriors[0])
    evidence = np.where(allowed, np.maximum(log_posteriors, _WINDOW_FLOOR), -np.inf)
    switch = np.log(_SWITCH_PROBABILITY)
    totals = evidence.copy()
    for t in range(1, len(totals)):
        totals[t] += np.maximum(totals[t - 1], totals[t - 1].max() + switch)
    path = totals.argmax(axis=1)
    for t in range(len(path) - 2, -1, -1):
        if totals[t, path[t + 1]] >= totals[t, path[t]] + switch:
            path[t] = path[t + 1]
    return path


def join_spans(window_spans: Sequence[Array], languages: Sequence[str]) -> list[Span]:
    """Each window's (k, 2) stretches and language, joined across short pauses."""
    spans: list[Span] = []
    for stretches, language in zip(window_spans, languages, strict=True):
        for start, end in stretches.round(3).tolist():
            last = spans[-1] if spans else None
            if last and last.language == language and start - last.end <= _LONGEST_PAUSE_SECONDS:
                spans[-1] = last._replace(end=end)
            else:
                spans.append(Span(start, end, language))
    return spans
