"""Asking a model's systems one after another, and only for as long as the answer is unsure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array, log_softmax
from spoken_lid.core.storage import Stored
from spoken_lid.scoring.calibration import Calibration
from spoken_lid.stages.session_table import SessionTable

# An excerpt that leaves out less than a third of its session saves too little for the risk.
WORTH_AN_EXCERPT = 1.5


@dataclass
class Step(Stored, tag="cascade_step"):
    """One system's turn. Any system will do, whatever came before it."""

    system: int
    """Its index among the model's systems."""
    streams: list[int]
    """The streams that ``calibration`` reads. The step's own come last."""
    calibration: Calibration
    sure: float = 0.0
    """No later step is asked if the likeliest candidate is at least this probable."""
    most_out_of_set: float = 1.0
    """Nor may "none of them" be more probable than this, if every language is a candidate."""
    excerpt_seconds: float | None = None
    """If set, it hears only this much of a long session, and skips short ones."""

    def view(self, scores: Array, seconds: Array) -> tuple[Array, Array]:
        """The scores and the seconds of speech, as this step's calibration takes them."""
        return scores[:, self.streams], np.minimum(seconds, self.excerpt_seconds or np.inf)

    def is_sure(self, scores: Array, seconds: Array, allowed: Array | None = None) -> Array:
        """(sessions,) mask of those that need no later step. Priors play no part in it."""
        fused, out_of_set = self.calibration.by_session(*self.view(scores, seconds), allowed)
        is_known = (out_of_set <= self.most_out_of_set) | np.isneginf(fused).any(axis=1)
        return is_known & (np.exp(log_softmax(fused).max(axis=1)) >= self.sure)


@dataclass
class Cascade(Calibration, tag="cascade"):
    """The calibration of all of a model's systems, and the ``earlier`` steps that may spare some.

    Scores have every system's streams in order, and then those of any excerpt. A stream that was
    not asked for is NaN, and each session is calibrated by the last step that heard it.
    """

    earlier: list[Step] = field(default_factory=list)

    @property
    def steps(self) -> list[Step]:
        """The earlier steps, and the one that asks the last system."""
        whole = Calibration(self.classes, self.class_targets, self.fuser, self.out_of_set)
        asked = sum(step.excerpt_seconds is None for step in self.earlier)
        return [*self.earlier, Step(asked, list(range(len(self.fuser.scales_))), whole)]

    def without_excerpts(self) -> Self:
        """The cascade for sessions that were encoded whole."""
        return replace(self, earlier=[step for step in self.earlier if not step.excerpt_seconds])

    def ask(
        self, score: Callable[[Step, Array], Array], seconds: Array, allowed: Array | None = None
    ) -> Array:
        """(sessions, streams, classes) scores; ``score`` gives a step's own for some sessions."""
        width = 1 + max(max(step.streams) for step in self.steps)
        scores = np.full((len(seconds), width, len(self.classes)), np.nan)
        unsure = np.ones(len(seconds), bool)
        for step in self.steps:
            is_long = seconds > WORTH_AN_EXCERPT * (step.excerpt_seconds or 0)
            if len(rows := np.flatnonzero(unsure & is_long)):
                own = score(step, rows)
                scores[rows[:, None], step.streams[-own.shape[1] :]] = own
                unsure[rows] = ~step.is_sure(scores[rows], seconds[rows], allowed)
        return scores

    def log_likelihoods(self, scores: Array, seconds: Array) -> Array:
        fused = np.empty((len(scores), len(self.targets)))
        for step, rows in self.last_steps(scores):
            fused[rows] = step.calibration.log_likelihoods(*step.view(scores[rows], seconds[rows]))
        return fused

    def by_session(
        self, scores: Array, seconds: Array, allowed: Array | None = None
    ) -> tuple[Array, Array]:
        fused, out_of_set = np.empty((len(scores), len(self.targets))), np.empty(len(scores))
        for step, rows in self.last_steps(scores):
            own = step.view(scores[rows], seconds[rows])
            fused[rows], out_of_set[rows] = step.calibration.by_session(*own, allowed)
        return fused, out_of_set

    def class_scores(self, scores: Array) -> Array:
        fused = np.empty((len(scores), len(self.classes)))
        for step, rows in self.last_steps(scores):
            fused[rows] = step.calibration.class_scores(scores[rows][:, step.streams])
        return fused

    def extended(self, sessions: SessionTable) -> Self:
        earlier = [replace(s, calibration=s.calibration.extended(sessions)) for s in self.earlier]
        return replace(super().extended(sessions), earlier=earlier)

    def last_steps(self, scores: Array) -> Iterator[tuple[Step, Array]]:
        """Each step with the mask of the sessions that it was the last to hear, if any."""
        left = np.ones(len(scores), bool)
        for step in reversed(self.steps):
            if left.any() and (rows := left & ~np.isnan(scores[:, step.streams[-1], 0])).any():
                yield step, rows
                left = left & ~rows


def excerpt(speech: Speech, seconds: float | None) -> Speech:
    """The middle of each half, joined: two languages in one session then leave a system unsure."""
    if seconds is None:
        return speech
    starts = np.array([1, 3]) * speech.seconds / 4 - seconds / 4
    first, second = (speech.cut(start, start + seconds / 2) for start in starts)
    samples = np.concatenate([first.samples, second.samples])
    return Speech.normalised(samples, speech.sample_rate, np.vstack([first.spans, second.spans]))
