"""What the evidence and the priors say of each turn of a recording."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from spoken_lid.core.arrays import Array, log_softmax, log_sum_exp
from spoken_lid.metrics import out_of_set_log_likelihood
from spoken_lid.recognition.candidates import UNKNOWN, Candidates
from spoken_lid.recognition.segments import Segment, stack
from spoken_lid.recognition.timeline import Span, find_turns, join_speech
from spoken_lid.scoring.calibration import Calibration, join_sessions

_CONTEXT = 3  # segments on each side of a span


@dataclass
class Turn:
    """Speech that is taken to be in one language, and is judged as a file of it would be."""

    calibration: Calibration
    candidates: Candidates
    segments: Sequence[Segment]
    fused: Array
    """(segments, targets) log-likelihoods, which are −inf for the targets that are not compared."""
    trust: float = 1.0

    def __post_init__(self) -> None:
        self._seconds = np.array([each.seconds for each in self.segments])
        self.probabilities, self.unknown = self._judge(slice(None), self._seconds)
        """(candidates,) given that one of them is spoken, and the probability that none is."""
        self._best = int(self.probabilities.argmax())
        closest = self.candidates.labels[self._best]
        self.language = UNKNOWN if self.unknown > 0.5 else closest

    def spans(self, max_seconds: float | None = None) -> list[Span]:
        return [
            Span(start, end, self.language, self._probability_between(start, end))
            for start, end in join_speech(self.segments, max_seconds)
        ]

    def _probability_between(self, start: float, end: float) -> float:
        """That the speech in a part of the turn is in its language. Neighbours bear on that."""
        first = bisect(self.segments, start, key=lambda each: each.spans[-1, 1])
        last = bisect(self.segments, end, key=lambda each: each.spans[0, 0])
        rows = slice(max(first - _CONTEXT, 0), last + _CONTEXT)
        shares = [
            np.diff(each.spans.clip(start, end)).sum() / np.diff(each.spans).sum()
            for each in self.segments[rows]
        ]
        probabilities, unknown = self._judge(rows, self._seconds[rows] * shares + 1e-9)
        return (
            unknown
            if self.language == UNKNOWN
            else (1 - unknown) * float(probabilities[self._best])
        )

    def _judge(self, rows: slice, weights: Array) -> tuple[Array, float]:
        change, candidates = self.calibration.change_probability, self.candidates
        joined = join_sessions(
            self.trust * self.fused[rows], weights, change, candidates.log_priors
        )
        unlisted = float(np.exp(log_softmax(joined)[~candidates.allowed]).sum())
        unknown = self._outside + (1 - self._outside) * unlisted
        return np.exp(log_softmax(joined[candidates.allowed])), unknown

    @cached_property
    def _outside(self) -> float:
        """The posterior of a language that the model lacks, by Bayes' rule.

        Its odds are prior / (1 − prior) × L(none) / Σ P(k) L(k), over the model's languages k. If
        they are equally likely, the last factor is just the odds of the verdict's ``out_of_set``.
        """
        prior, compared = self.candidates.outside_prior, self.candidates.compared
        if not prior:
            return 0.0
        verdict = self.calibration.judge(*stack(self.segments), compared)
        log_likelihoods = self.trust * verdict.log_likelihoods[compared]
        log_ratio = out_of_set_log_likelihood(log_likelihoods, verdict.out_of_set)
        log_ratio -= log_sum_exp(log_likelihoods + self.candidates.log_priors[compared])
        return float(np.exp(-np.logaddexp(0, np.log((1 - prior) / prior) - log_ratio)))


def judge_turns(
    calibration: Calibration, candidates: Candidates, segments: Sequence[Segment], trust: float
) -> list[Turn]:
    """A recording's turns in order. Priors bear on their languages, but not on their borders."""
    fused = np.where(candidates.compared, calibration.log_likelihoods(*stack(segments)), -np.inf)

    def judge(rows: slice) -> tuple[slice, Turn]:
        return rows, Turn(calibration, candidates, segments[rows], fused[rows], trust)

    turns = []
    found = map(judge, find_turns(fused[:, candidates.compared], segments))
    for _, alike in groupby(found, lambda each: each[1].language):
        (first, turn), *others = alike
        turns.append(judge(slice(first.start, others[-1][0].stop))[1] if others else turn)
    return turns
