"""The answer about one recording. Every way of identifying one ends in `conclude`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spoken_lid.formats.language_codes import spell_answer
from spoken_lid.formats.language_names import english_name
from spoken_lid.metrics import detection_llrs
from spoken_lid.recognition.candidates import UNKNOWN, Candidates
from spoken_lid.recognition.segments import Segment, stack
from spoken_lid.recognition.timeline import Span, join_speech
from spoken_lid.recognition.turns import judge_turns
from spoken_lid.scoring.calibration import Calibration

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
    """The likeliest of the dialects of ``language``, if the model has any."""
    shares: dict[str, float] = field(default_factory=dict)
    """Each language's share of the timeline, from ``language`` down. They add up to 1."""
    timeline: list[Span] | None = None
    """The spans of each language in order, if they were asked for."""
    warnings: list[str] = field(default_factory=list)
    """Sentences about the recording, such as that part of it is damaged."""
    has_dialects: bool = field(default=False, repr=False)
    """Whether the model knows any dialects."""

    @property
    def name(self) -> str | None:
        """``language`` in English, or None if its label names no language."""
        return english_name(self.language) if self.language else None

    def to_dict(self, codes: str | None = None) -> dict[str, Any]:
        """The JSON form, which the command line, tables and the service share.

        ``codes`` respells the languages: "whisper", "iso639-2" or "iso639-3".
        """
        fields: dict[str, Any] = {"language": self.language, "name": self.name}
        if self.has_dialects:
            fields["dialect"] = self.dialect
        ranked = sorted(self.probabilities.items(), key=lambda pair: -pair[1])
        fields |= {
            "probability": self.probability,
            "closest": self.closest,
            "shares": {label: round(share, 5) for label, share in self.shares.items()},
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
        return spell_answer(fields, codes)


def conclude(
    calibration: Calibration,
    segments: Sequence[Segment],
    candidates: Candidates,
    *,
    timeline: bool = False,
    max_seconds: float | None = None,
    trust: float = 1.0,
) -> Identification:
    """The answer that a recording's segments give: the language whose turns last longest.

    ``timeline`` only adds those turns' spans to it. ``trust`` multiplies the log-likelihoods, so
    under 1 it makes the answer less sure.
    """
    has_dialects = calibration.classes != calibration.class_targets
    if not segments:
        return Identification(timeline=[] if timeline else None, has_dialects=has_dialects)
    scores, seconds = stack(segments)
    turns = judge_turns(calibration, candidates, segments, trust)
    lengths = np.array([np.diff(join_speech(turn.segments)).sum() for turn in turns])
    weights, shares = lengths / lengths.sum(), Counter[str]()
    for turn, weight in zip(turns, weights.tolist(), strict=True):
        shares[turn.language] += weight
    ((language, _),) = shares.most_common(1)

    labels, by_turn = candidates.labels, np.array([turn.probabilities for turn in turns])
    probabilities, unknown = weights @ by_turn, np.array([turn.unknown for turn in turns])
    if language == UNKNOWN:
        closest, probability, dialect = labels[probabilities.argmax()], weights @ unknown, None
    else:
        closest, dialect = language, calibration.dialect(scores, seconds, language)
        probability = weights @ ((1 - unknown) * by_turn[:, labels.index(language)])
    verdict = calibration.judge(scores, seconds, candidates.allowed)
    rivals, log_likelihoods = candidates.allowed, verdict.log_likelihoods
    if len(labels) == 1:  # it is scored against the languages that stand for "unknown"
        rivals, log_likelihoods = candidates.compared, calibration.judge(scores, seconds)[0]
    ratios = detection_llrs(trust * log_likelihoods[None, rivals])[0]
    return Identification(
        language=language,
        probability=float(probability),
        closest=closest,
        speech_seconds=float(seconds.sum()),
        scored_seconds=float(seconds.sum()),
        scores=dict(zip(labels, ratios[candidates.allowed[rivals]].tolist(), strict=True)),
        probabilities=dict(zip(labels, probabilities.tolist(), strict=True)),
        out_of_set=verdict.out_of_set,
        dialect=dialect,
        shares=dict(shares.most_common()),
        timeline=[span for turn in turns for span in turn.spans(max_seconds)] if timeline else None,
        has_dialects=has_dialects,
    )
