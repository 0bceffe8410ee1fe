"""Viterbi search through three-state left-to-right phone models.

Emission scores are (frames, 3, phones), so that the inner loops run over phones and vectorise.
"""

from typing import NamedTuple

import numba
import numpy as np

from spoken_lid.core.arrays import Array

STATES = 3
_IMPOSSIBLE = np.float32(-1e30)
_LOG_FLOOR = np.float32(-25)  # keeps products of posteriors from being denormal, which is slow


class Decoding(NamedTuple):
    """A phone string that tiles the frames. It is empty if there are fewer than three."""

    phones: Array
    """(segments,) indices into the recognizer's phone list."""
    boundaries: Array
    """(segments + 1,) frames."""
    posteriors: Array | None = None
    """(segments, phones) frame posteriors averaged over each segment."""


def decode_loop(emissions: Array, penalty: float) -> Decoding:
    """The best path through a free phone loop; ``penalty`` is added to its score once a phone."""
    return Decoding(*_decode_loop(emissions, np.float32(penalty)))


def with_posteriors(decoding: Decoding, emissions: Array, scale: float) -> Decoding:
    """The decoding with its segments' phone posteriors. ``emissions`` is overwritten.

    A ``scale`` under 1 flattens the posteriors, to make up for overconfident models.
    """
    flat = emissions.reshape(len(emissions), -1)
    _scale_below_peak(flat, np.float32(scale))
    likelihoods = np.exp(flat, out=flat).reshape(emissions.shape)
    return decoding._replace(posteriors=_segment_posteriors(likelihoods, decoding.boundaries))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _scale_below_peak(scores: Array, scale: float) -> None:
    for t in range(len(scores)):
        frame = scores[t]
        # Through the integers that order floats alike, because that maximum vectorises.
        bits, top = frame.view(np.int32), np.int32(-(2**31))
        for i in range(len(bits)):
            top = max(top, np.int32(bits[i] ^ (bits[i] >> 31 & 0x7FFFFFFF)))
        peak = np.int32(top ^ (top >> 31 & 0x7FFFFFFF)).view(np.float32)
        for i in range(len(frame)):
            frame[i] = max((frame[i] - peak) * scale, _LOG_FLOOR)


@numba.njit(cache=True, nogil=True)
def _decode_loop(emissions: Array, penalty: float) -> tuple[Array, Array]:
    frames, _, phones = emissions.shape
    scores = np.full((STATES, phones), _IMPOSSIBLE, np.float32)
    entered = np.zeros((STATES, phones), np.int32)
    winners, starts = np.zeros(frames + 1, np.int32), np.zeros(frames + 1, np.int32)
    entry, shift = penalty, np.float32(0)
    for t in range(frames):
        for state in range(STATES - 1, 0, -1):
            own, before, emitted = scores[state], scores[state - 1], emissions[t, state]
            own_entry, entry_before = entered[state], entered[state - 1]
            for p in range(phones):
                own_entry[p] = entry_before[p] if before[p] >= own[p] else own_entry[p]
                own[p] = max(own[p], before[p]) - shift + emitted[p]
        own, own_entry, emitted = scores[0], entered[0], emissions[t, 0]
        for p in range(phones):
            own_entry[p] = t if entry >= own[p] else own_entry[p]
            own[p] = max(own[p], entry) - shift + emitted[p]
        last, winner = scores[STATES - 1], 0
        best = last[0]
        for p in range(1, phones):
            if last[p] > best:
                best, winner = last[p], p
        winners[t + 1], starts[t + 1] = winner, entered[STATES - 1, winner]
        entry = best + penalty
        # Scores are kept near zero, where float32 is as exact on an hour as on a second.
        shift = best if t >= STATES - 1 else np.float32(0)
    ends = np.zeros(frames // STATES + 1, np.int32)
    count, end = 0, frames if frames >= STATES else 0
    while end > 0:
        ends[count], end, count = end, starts[end], count + 1
    boundaries = ends[: count + 1][::-1].copy()
    return winners[boundaries[1:]], boundaries


@numba.njit(cache=True, nogil=True, fastmath=True)
def _segment_posteriors(likelihoods: Array, boundaries: Array) -> Array:
    """(segments, phones) means of (frames, 3, phones) likelihoods, normalised per frame."""
    phones = likelihoods.shape[2]
    means = np.zeros((len(boundaries) - 1, phones), np.float32)
    frame = np.empty(phones, np.float32)
    for segment in range(len(means)):
        start, end, mean = boundaries[segment], boundaries[segment + 1], means[segment]
        for t in range(start, end):
            first, second, third = likelihoods[t, 0], likelihoods[t, 1], likelihoods[t, 2]
            total = np.float32(1e-30)
            for p in range(phones):
                frame[p] = first[p] + second[p] + third[p]
                total += frame[p]
            scale = np.float32(1) / (total * np.float32(end - start))
            for p in range(phones):
                mean[p] += frame[p] * scale
    return means


@numba.njit(cache=True, nogil=True)
def force_align(emissions: Array, phones: Array) -> Array:
    """Each frame's state, as state × inventory + phone, on the best path through ``phones``.

    There must be at least three frames a phone.
    """
    frames, steps = len(emissions), STATES * len(phones)
    scores = np.full(steps, -np.inf)
    advanced = np.zeros((frames, steps), np.bool_)
    scores[0] = emissions[0, 0, phones[0]]
    for t in range(1, frames):
        for step in range(min(t, steps - 1), max(steps - frames + t, 0) - 1, -1):
            if step > 0 and scores[step - 1] > scores[step]:
                scores[step], advanced[t, step] = scores[step - 1], True
            scores[step] += emissions[t, step % STATES, phones[step // STATES]]
    states, step = np.empty(frames, np.int32), steps - 1
    for t in range(frames - 1, -1, -1):
        states[t] = step % STATES * emissions.shape[2] + phones[step // STATES]
        step -= advanced[t, step]
    return states


@numba.njit(cache=True, nogil=True)
def align_segments(emissions: Array, phones: Array, boundaries: Array) -> Array:
    """As `force_align`, with each phone held to its own segment."""
    states = np.zeros(boundaries[-1], np.int32)
    for i in range(len(phones)):
        start, end = boundaries[i], boundaries[i + 1]
        states[start:end] = force_align(emissions[start:end], phones[i : i + 1])
    return states
