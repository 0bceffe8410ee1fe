"""From systems' (sessions, streams, classes) scores to probabilities about a recording."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from spoken_lid.core.arrays import Array, log_softmax, log_sum_exp
from spoken_lid.core.storage import Stored
from spoken_lid.parameters.back_end import FusionSettings
from spoken_lid.scoring.fusion import Fuser, merge_classes
from spoken_lid.scoring.out_of_set import SIMULATED_WORTH, OutOfSetModel
from spoken_lid.scoring.penalties import stream_penalties
from spoken_lid.stages.session_table import SessionTable

_CHANGE = 0.2  # the chance that a session's language is drawn anew


class Verdict(NamedTuple):
    log_likelihoods: Array
    """(targets,) up to a constant; −inf for a target that was ruled out."""
    out_of_set: float
    """The probability that the language is none of the allowed targets, under even prior odds."""


@dataclass
class Calibration(Stored, tag="calibration"):
    """Turns scores into log-likelihoods of the targets, and into an out-of-set probability.

    A *target* is an answer that the model can give: usually a language. A *class* is what the
    scorers tell apart: a dialect where the corpus names one, else the language.
    """

    classes: list[str]
    class_targets: list[str]
    """The target of each class."""
    fuser: Fuser
    out_of_set: OutOfSetModel
    change_probability: float = _CHANGE

    @classmethod
    def fit(
        cls,
        scores: Array,
        sessions: SessionTable,
        rows: Array,
        settings: FusionSettings,
        seed: int,
        absolute: Sequence[bool] | Array = (),
        class_offsets: bool = True,
        simulated_worth: int = SIMULATED_WORTH,
    ) -> Self:
        """Learn from held-out (sessions, streams, classes) scores.

        It uses the masked ``rows``, and any sessions in other languages. ``absolute`` is each
        stream's `Scorer.absolute`; by default, none is. For ``class_offsets``, see `Fuser.fit`.
        """
        streams = merge_classes(scores, sessions.class_targets)
        seconds, targets = sessions.seconds, sessions.targets
        # Noisy copies would teach it to doubt clean speech, or that noise is a foreign language.
        clean = np.isin(sessions.copies, ["", "crop"])
        known, used = clean & rows, clean & (rows | (targets < 0))
        absolute = np.resize(np.array(absolute, bool), scores.shape[1])
        for_fuser, for_out_of_set = stream_penalties(streams[known], sessions[known], absolute)
        fuser = Fuser(settings, seed).fit(
            streams[known],
            seconds[known],
            targets[known],
            penalties=for_fuser,
            class_offsets=class_offsets,
        )
        out_of_set = OutOfSetModel(absolute).fit(
            streams[used],
            fuser.transform(streams[used], seconds[used]),
            seconds[used],
            targets[used],
            penalties=for_out_of_set,
            class_offsets=class_offsets,
            simulated_worth=simulated_worth,
        )
        return cls(sessions.classes, sessions.class_targets, fuser, out_of_set)

    @property
    def targets(self) -> list[str]:
        return sorted(set(self.class_targets))

    def log_likelihoods(self, scores: Array, seconds: Array) -> Array:
        """(sessions, targets), up to a constant a session."""
        return self.fuser.transform(merge_classes(scores, self.class_targets), seconds)

    def by_session(
        self, scores: Array, seconds: Array, allowed: Array | None = None
    ) -> tuple[Array, Array]:
        """`log_likelihoods`, and (sessions,) probabilities that it is none of the allowed targets.

        ``allowed`` masks the targets that may be the answer; by default, all may.
        """
        streams = merge_classes(scores, self.class_targets)
        fused = self.fuser.transform(streams, seconds)
        if allowed is not None:
            fused = np.where(allowed, fused, -np.inf)
        return fused, self.out_of_set.predict(streams, fused, seconds)

    def class_scores(self, scores: Array) -> Array:
        """(sessions, classes) the weighted sum of the streams."""
        return self.fuser.stream_weights() @ scores

    def judge(self, scores: Array, seconds: Array, allowed: Array | None = None) -> Verdict:
        """The verdict on one recording, from its sessions' (sessions, streams, classes) scores."""
        fused, out_of_set = self.by_session(scores, seconds, allowed)
        return Verdict(
            join_sessions(fused, seconds, self.change_probability),
            float(np.average(out_of_set, weights=seconds)),
        )

    def dialect(self, scores: Array, seconds: Array, target: str) -> str | None:
        """The likeliest class of this target, or None if that is the target itself."""
        totals = seconds @ self.class_scores(scores)
        totals[np.array(self.class_targets) != target] = -np.inf
        best = self.classes[totals.argmax()]
        return None if best == target else best

    def extended(self, sessions: SessionTable) -> Self:
        """This over the sessions' classes. The targets that they have speech in get no offset."""
        known = np.searchsorted(sessions.target_names, self.targets)
        fuser, out_of_set = copy(self.fuser), copy(self.out_of_set)
        for part in (fuser, out_of_set):
            offsets = np.zeros((len(sessions.target_names), *part.offsets_.shape[1:]))
            offsets[known] = part.offsets_
            part.offsets_ = offsets
        fuser.offsets_[sessions.targets] = 0
        return replace(
            self,
            classes=sessions.classes,
            class_targets=sessions.class_targets,
            fuser=fuser,
            out_of_set=out_of_set,
        )


def join_sessions(
    log_likelihoods: Array, seconds: Array, change: float = _CHANGE, log_priors: Array | float = 0.0
) -> Array:
    """(targets,) for a recording, from its sessions' (sessions, targets).

    Forward-backward gives each session's posterior under a Markov chain, in which the language is
    drawn anew between sessions with probability ``change``. The posteriors are then averaged by
    duration, not multiplied: the language spoken most wins, and an hour of one voice does not
    count as independent evidence. (targets,) ``log_priors`` weigh each session's posterior; on the
    average, they would let a language that is spoken little win.
    """
    borrowed = _priors(log_likelihoods, change) + _priors(log_likelihoods[::-1], change)[::-1]
    shares = np.log(seconds / seconds.sum())[:, None]
    return log_sum_exp(log_softmax(log_likelihoods + borrowed + log_priors) + shares, axis=0)


def _priors(log_likelihoods: Array, change: float) -> Array:
    """The forward pass: each session's log prior, given the sessions before it."""
    priors = np.zeros_like(log_likelihoods)
    for t in range(1, len(priors)):
        before = np.exp(log_softmax(priors[t - 1] + log_likelihoods[t - 1]))
        priors[t] = np.log((1 - change) * before + change / len(before))
    return priors
