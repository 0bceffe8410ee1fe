"""The answer about one recording, and the evidence that builds up to it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array, log_softmax
from spoken_lid.errors import ParameterError
from spoken_lid.metrics import detection_llrs
from spoken_lid.recognition.timeline import Span, join_spans, smooth
from spoken_lid.scoring.calibration import Calibration


@dataclass(frozen=True)
class Identification:
    """Which language a recording is in. With no speech, only ``speech_seconds`` is set."""

    language: str | None = None
    """The best of the known languages."""
    probability: float | None = None
    """That ``language`` is right, given that one of the candidates is."""
    speech_seconds: float = 0.0
    scores: dict[str, float] = field(default_factory=dict)
    """Each candidate's closed-set detection log-likelihood ratio, whatever the priors."""
    probabilities: dict[str, float] = field(default_factory=dict)
    out_of_set: float | None = None
    """The probability that the language is none of the candidates, under even prior odds."""
    dialect: str | None = None
    timeline: list[Span] | None = None


@dataclass
class Evidence:
    """The scores of a recording's sessions or windows so far, without their audio."""

    scores: list[Array] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    spans: list[Array] = field(default_factory=list)

    def add(self, speech: Speech, scores: Array) -> None:
        self.scores.append(scores)
        self.seconds.append(speech.seconds)
        self.spans.append(speech.spans)

    def arrays(self) -> tuple[Array, Array]:
        return np.array(self.scores), np.array(self.seconds)


def prior_weights(
    targets: Sequence[str], languages: Iterable[str] | None, priors: Mapping[str, float] | None
) -> Array:
    """(targets,) prior probabilities, which are 0 outside ``languages``.

    Priors that add up to at most 1 are probabilities, and the other candidates share what is left.
    Larger ones are weights, and each other candidate weighs 1.
    """
    candidates = np.full(len(targets), languages is None)
    if languages is not None:
        names = languages.split(",") if isinstance(languages, str) else languages
        candidates[[find_language(name, targets) for name in names]] = True
    named = {find_language(name, targets): weight for name, weight in (priors or {}).items()}
    if not all(0 <= weight < np.inf for weight in named.values()):
        raise ParameterError(f"priors must be numbers of at least 0, not {dict(priors or {})}")
    if outside := [targets[index] for index in named if not candidates[index]]:
        raise ParameterError(f"priors name {', '.join(outside)}, which languages leaves out")
    total, unnamed = sum(named.values()), int(candidates.sum()) - len(named)
    weights = candidates * (1.0 if total > 1 + 1e-9 else round(1 - total, 9) / max(unnamed, 1))
    weights[list(named)] = list(named.values())
    if np.count_nonzero(weights) < 2:
        raise ParameterError("languages and priors must leave at least two candidates")
    return weights / weights.sum()


def find_language(name: str, targets: Sequence[str]) -> int:
    """The index of a target, in whatever case it is typed."""
    for index, target in enumerate(targets):
        if target.casefold() == name.strip().casefold():
            return index
    raise ParameterError(f"the model has no language {name!r}; it knows {', '.join(targets)}")


def conclude(
    calibration: Calibration, sessions: Evidence, priors: Array, windows: Evidence | None = None
) -> Identification:
    """The answer that the evidence gives, with a timeline if there are ``windows``."""
    if not sessions.scores:
        return Identification(timeline=None if windows is None else [])
    allowed = priors > 0
    names, log_priors = np.array(calibration.targets)[allowed].tolist(), np.log(priors[allowed])
    verdict = calibration.judge(*sessions.arrays(), allowed)
    log_likelihoods = verdict.log_likelihoods[allowed]
    probabilities = np.exp(log_softmax(log_likelihoods + log_priors))
    language = names[probabilities.argmax()]
    timeline = None
    if windows is not None:
        by_window = log_softmax(calibration.log_likelihoods(*windows.arrays())[:, allowed])
        by_window[0] += log_priors
        timeline = join_spans(windows.spans, [names[index] for index in smooth(by_window)])
    return Identification(
        language=language,
        probability=float(probabilities.max()),
        speech_seconds=sum(sessions.seconds),
        scores=dict(zip(names, detection_llrs(log_likelihoods[None])[0].tolist(), strict=True)),
        probabilities=dict(zip(names, probabilities.tolist(), strict=True)),
        out_of_set=verdict.out_of_set,
        dialect=calibration.dialect(*sessions.arrays(), language),
        timeline=timeline,
    )
