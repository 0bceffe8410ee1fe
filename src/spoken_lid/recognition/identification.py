"""The answer about one recording. Every way of identifying one ends in `conclude`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spoken_lid.core.arrays import Array, log_softmax, log_sum_exp
from spoken_lid.formats.language_names import english_name
from spoken_lid.metrics import detection_llrs, out_of_set_log_likelihood
from spoken_lid.recognition.candidates import Candidates
from spoken_lid.recognition.segments import Segment, stack
from spoken_lid.recognition.timeline import Span, join_spans, smooth
from spoken_lid.scoring.calibration import Calibration, Verdict, join_sessions

UNKNOWN = "unknown"
_LIKELIEST = 5


@dataclass(frozen=True)
class Identification:
    """Which language a recording is in. With no speech, ``language`` is None."""

    language: str | None = None
    """``closest``, or "unknown" if the speech is more likely in none of the candidates."""
    probability: float | None = None
    """That ``language`` is right."""
    closest: str | None = None
    """The likeliest of the candidates."""
    speech_seconds: float = 0.0
    """In the whole recording. It is an estimate if ``scored_seconds`` is less."""
    scored_seconds: float = 0.0
    """The speech that the answer rests on, which in a long recording may be only a sample."""
    scores: dict[str, float] = field(default_factory=dict)
    """Each candidate's closed-set detection log-likelihood ratio, whatever the priors."""
    probabilities: dict[str, float] = field(default_factory=dict)
    """Each candidate's probability, given that one of them is spoken."""
    out_of_set: float | None = None
    """The probability that the language is none of the candidates, under even prior odds."""
    dialect: str | None = None
    timeline: list[Span] | None = None
    warnings: list[str] = field(default_factory=list)
    """Sentences about the recording, such as that part of it is damaged."""
    has_dialects: bool = field(default=False, repr=False)
    """Whether the model knows any dialects."""

    @property
    def name(self) -> str | None:
        """``language`` in English, or None if its label names no language."""
        return english_name(self.language) if self.language else None

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, which the command line, tables and the service share."""
        fields: dict[str, Any] = {"language": self.language, "name": self.name}
        if self.has_dialects:
            fields["dialect"] = self.dialect
        ranked = sorted(self.probabilities.items(), key=lambda pair: -pair[1])
        fields |= {
            "probability": self.probability,
            "closest": self.closest,
            "out_of_set": self.out_of_set,
            "speech_seconds": round(self.speech_seconds, 3),
            "scored_seconds": round(self.scored_seconds, 3),
            "warnings": list(self.warnings),
            "likeliest": [
                {"language": label, "name": english_name(label), "probability": round(chance, 5)}
                for label, chance in ranked[:_LIKELIEST]
            ],
            "scores": {label: round(score, 5) for label, score in self.scores.items()},
        }
        if self.timeline is not None:
            fields["timeline"] = [span._asdict() for span in self.timeline]
        return fields


def conclude(
    calibration: Calibration,
    sessions: Sequence[Segment],
    candidates: Candidates,
    *,
    timeline: bool = False,
    trust: float = 1.0,
) -> Identification:
    """The answer that the segments give, in order of time.

    ``trust`` multiplies the log-likelihoods, so under 1 it makes the answer less sure.
    """
    has_dialects = calibration.classes != calibration.class_targets
    if not sessions:
        return Identification(timeline=[] if timeline else None, has_dialects=has_dialects)
    scores, seconds = stack(sessions)
    labels = np.array(calibration.targets)[candidates.allowed].tolist()
    verdict = calibration.judge(scores, seconds, candidates.allowed)
    verdict = verdict._replace(log_likelihoods=trust * verdict.log_likelihoods)
    log_likelihoods = verdict.log_likelihoods[candidates.allowed]
    probabilities = _probabilities(calibration, sessions, candidates, trust)
    closest = labels[probabilities.argmax()]
    unknown = _unknown_probability(verdict, candidates)
    is_unknown = unknown > 0.5
    return Identification(
        language=UNKNOWN if is_unknown else closest,
        probability=unknown if is_unknown else (1 - unknown) * float(probabilities.max()),
        closest=closest,
        speech_seconds=float(seconds.sum()),
        scored_seconds=float(seconds.sum()),
        scores=dict(zip(labels, detection_llrs(log_likelihoods[None])[0].tolist(), strict=True)),
        probabilities=dict(zip(labels, probabilities.tolist(), strict=True)),
        out_of_set=verdict.out_of_set,
        dialect=None if is_unknown else calibration.dialect(scores, seconds, closest),
        timeline=_timeline(calibration, sessions, candidates) if timeline else None,
        has_dialects=has_dialects,
    )


def _probabilities(
    calibration: Calibration, sessions: Sequence[Segment], candidates: Candidates, trust: float
) -> Array:
    """(candidates,) posteriors, given that one of them is spoken."""
    scores, seconds = stack(sessions)
    fused = np.where(candidates.allowed, calibration.log_likelihoods(scores, seconds), -np.inf)
    with np.errstate(divide="ignore"):
        log_priors = np.log(candidates.priors)
    joined = join_sessions(trust * fused, seconds, calibration.change_probability, log_priors)
    return np.exp(log_softmax(joined[candidates.allowed]))


def _unknown_probability(verdict: Verdict, candidates: Candidates) -> float:
    """The posterior of "none of the candidates", by Bayes' rule.

    Its odds are prior / (1 − prior) × L(none) / Σ P(k) L(k), over the candidates k. If they are
    equally likely, the last factor is just the odds of ``verdict.out_of_set``.
    """
    if not (prior := candidates.unknown_prior):
        return 0.0
    log_likelihoods = verdict.log_likelihoods[candidates.allowed]
    log_ratio = out_of_set_log_likelihood(log_likelihoods, verdict.out_of_set)
    log_ratio -= log_sum_exp(log_likelihoods + candidates.log_priors)
    return float(np.exp(-np.logaddexp(0, np.log((1 - prior) / prior) - log_ratio)))


def _timeline(
    calibration: Calibration, sessions: Sequence[Segment], candidates: Candidates
) -> list[Span]:
    """The closest language of each window, or "unknown" for a whole turn in another language.

    A window is too short to tell that, so a turn is judged by the sessions that it mostly fills.
    """
    labels = np.array(calibration.targets)[candidates.allowed].tolist()
    windows = [window for each in sessions for window in each.windows]
    by_window = log_softmax(calibration.log_likelihoods(*stack(windows))[:, candidates.allowed])
    by_window[0] += candidates.log_priors
    path = smooth(by_window)
    scores, seconds = stack(sessions)
    owners = np.repeat(np.arange(len(sessions)), [len(each.windows) for each in sessions])
    languages: list[str] = []
    for turn in np.split(np.arange(len(path)), np.flatnonzero(np.diff(path)) + 1):
        filled = np.bincount(owners[turn], minlength=len(sessions)) / np.bincount(owners)
        own = filled >= min(0.5, filled.max())
        verdict = calibration.judge(scores[own], seconds[own], candidates.allowed)
        is_unknown = _unknown_probability(verdict, candidates) > 0.5
        languages += [UNKNOWN if is_unknown else labels[path[turn[0]]]] * len(turn)
    return join_spans([each.spans for each in windows], languages)
