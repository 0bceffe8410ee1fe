"""Sampling a long recording: which stretches to hear, and when enough have been heard."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from math import ceil

import numpy as np

from spoken_lid.audio import Recording, file_of
from spoken_lid.core.arrays import Array
from spoken_lid.recognition.candidates import UNKNOWN
from spoken_lid.recognition.identification import Identification

LONG_SECONDS = 480.0
"""A shorter recording is heard whole, since a sample would save little."""

_LEAST_BYTES = 500 * LONG_SECONDS  # at 4 kbit/s, which is less than any usual codec takes
_STRETCH_SECONDS = 15.0
_LEAST_STRETCHES = 12  # with speech; this many seldom miss a language that fills a fifth of it
_GROWTH = 1.5
# An answer is settled when its shares have at most this standard error...
_SHARE_ERROR = 0.07
# ...and its lead over the runner-up is this many standard errors, or is known to be a tie.
_LEAD_ERRORS = 3.0
_TIE_ERROR = 0.03


def cut_stretches(recording: Recording) -> list[Recording]:
    """Equal stretches that cover a long recording; empty if it is short or cannot be sought in."""
    start, end = recording.start or 0.0, np.inf if recording.end is None else recording.end
    if end - start < LONG_SECONDS or _is_small(recording):
        return []
    end = min(end, recording.seekable_seconds() or 0.0)
    if not end - start >= LONG_SECONDS:
        return []
    count = round((end - start) / _STRETCH_SECONDS)
    edges = [*np.linspace(start, end, count + 1)[:-1].tolist(), recording.end]
    return [replace(recording, start=start, end=end) for start, end in pairwise(edges)]


def _is_small(recording: Recording) -> bool:
    """Whether its size shows that it is short. Opening a clip for its length costs far more."""
    if isinstance(recording.source, str | os.PathLike):
        with suppress(OSError, ValueError):
            return file_of(recording.source).stat().st_size < _LEAST_BYTES
    return False


def rounds(stretches: list[Recording]) -> Iterator[list[Recording]]:
    """The stretches in ever larger groups. The answer is checked after each.

    A group has one from each equal part of those that are left, so it is spread over the recording.
    Its place in the part is random, since any regular step falls in with some programme's rhythm.
    The first group has the last stretch, which runs to the real end and shows a file cut short.
    """
    random, left, size = np.random.default_rng(len(stretches)), list(stretches), _LEAST_STRETCHES
    while left:
        strata = np.array_split(np.arange(len(left)), min(size, len(left)))
        places = [int(random.choice(stratum)) for stratum in strata]
        if len(left) == len(stretches):
            places[-1] = len(left) - 1
        yield [left.pop(place) for place in reversed(places)][::-1]
        size = ceil((len(stretches) - len(left)) * (_GROWTH - 1))


def is_settled(answer: Identification, parts: Sequence[Identification], count: int) -> bool:
    """Whether the rest of ``count`` stretches are unlikely to change the answer.

    ``parts`` are the answers for each stretch heard so far, and ``answer`` is for all of those.
    """
    unheard_share = 1 - len(parts) / count
    parts = [part for part in parts if part.language is not None]
    if len(parts) < _LEAST_STRETCHES:
        return False
    seconds = np.array([part.speech_seconds for part in parts])

    def error(values: Array) -> float:
        return _standard_error(values, seconds) * unheard_share**0.5

    if error(np.array([part.out_of_set for part in parts])) > _SHARE_ERROR:
        return False
    if answer.language == UNKNOWN:
        return True
    # The last column is the runner-up where only one language is listed.
    chances = np.array([[*each.probabilities.values(), 0] for each in (answer, *parts)])
    best, second = chances[1:, (-chances[0]).argsort()[:2]].T
    lead, lead_error = np.average(best - second, weights=seconds), error(best - second)
    is_decided = lead > _LEAD_ERRORS * lead_error or lead_error < _TIE_ERROR
    return bool(is_decided and error(best) <= _SHARE_ERROR)


def _standard_error(values: Array, weights: Array) -> float:
    """Of the weighted mean of independent values."""
    shares = weights / weights.sum()
    deviations = shares * (values - shares @ values)
    return float(np.sqrt(deviations @ deviations * len(values) / (len(values) - 1)))
