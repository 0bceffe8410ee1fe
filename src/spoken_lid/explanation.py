"""Why this language? The n-grams behind a phonotactic system's scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spoken_lid.audio.recording import Recording
from spoken_lid.core.arrays import Array
from spoken_lid.core.files import AnyPath
from spoken_lid.errors import AudioError, ModelError
from spoken_lid.recognition.candidates import find_language
from spoken_lid.recognition.recognizer import Recognizer
from spoken_lid.scoring.detectors import GaussianDetectors
from spoken_lid.scoring.output_codes import OutputCodes
from spoken_lid.systems.base import System
from spoken_lid.systems.phones.front_end import PhoneFrontEnd
from spoken_lid.systems.phones.language_models import LanguageModels
from spoken_lid.systems.phones.ngrams import count_matrix, ngram_name


class Ngram(NamedTuple):
    recognizer: str
    phones: str
    weight: float
    """As a share of the weight of the strongest n-gram."""


@dataclass(frozen=True)
class Explanation:
    title: str
    ngrams: list[Ngram]

    def __str__(self) -> str:
        width = max(len(ngram.phones) for ngram in self.ngrams)
        lines = [
            f"  {n.weight:5.2f}  {n.phones:{width}}  heard by {n.recognizer}" for n in self.ngrams
        ]
        return "\n".join([self.title, *lines])


def explain_language(recognizer: Recognizer, language: str, *, top: int = 10) -> list[Explanation]:
    """For each phonotactic system, the n-grams that most favour a language over the rest."""
    target = find_language(language, recognizer.languages)
    return [
        _explanation(
            f"{recognizer.languages[target]} against the rest, by {system.name}",
            front_end,
            weights[:, target] - np.delete(weights, target, axis=1).mean(axis=1),
            top,
        )
        for system, front_end, weights in _linear_systems(recognizer)
    ]


def explain_recording(
    recognizer: Recognizer, audio: AnyPath, *, language: str | None = None, top: int = 10
) -> list[Explanation]:
    """The n-grams heard that most favour the answer (or ``language``) over its closest rival."""
    systems = list(_linear_systems(recognizer))
    recording = Recording(audio)
    answer = recognizer.identify(recording, closed_set=True, thorough=True)
    if answer.language is None:
        raise AudioError(f"{audio}: there is no speech to explain")
    target = find_language(language or answer.language, recognizer.languages)
    rival = next(i for i in np.argsort(list(answer.scores.values()))[::-1] if i != target)
    explanations = []
    for system, front_end, weights in systems:
        heard = np.zeros(len(weights))
        for speech in recording.sessions(recognizer.model.audio):
            records = front_end.transform([speech])
            counts = count_matrix(records).sum(axis=0)
            values = (
                system.vectorizer.transform(records).sum(axis=0) if system.vectorizer else counts
            )
            heard += np.maximum(values, 0) * speech.seconds  # what was absent is no explanation
        names = recognizer.languages
        title = f"{audio}: {names[target]} rather than {names[rival]}, by {system.name}"
        contrast = weights[:, target] - weights[:, rival]
        explanations.append(_explanation(title, front_end, heard * contrast, top))
    return explanations


def _linear_systems(recognizer: Recognizer) -> Iterator[tuple[System, PhoneFrontEnd, Array]]:
    """Each phonotactic system, with (n-grams, targets) weights."""
    model, found = recognizer.model, False
    members = np.array(model.calibration.class_targets)[:, None] == np.array(recognizer.languages)
    for system in model.systems:
        front_end = model.front_ends[system.front_end_name]
        (scorer, *_) = system.scorers.values()
        if not isinstance(front_end, PhoneFrontEnd):
            continue
        if isinstance(scorer, LanguageModels):
            weights = scorer.log_probabilities_
        elif isinstance(scorer, OutputCodes) and isinstance(scorer.detectors_, GaussianDetectors):
            weights = scorer.coder_.weights @ scorer.detectors_.weights_
        elif isinstance(scorer, OutputCodes) and len(scorer.ranking_.partitions):
            # These detectors are not linear, so each SVM votes for the classes on its side.
            weights = scorer.coder_.weights @ scorer.ranking_.partitions
        else:
            continue
        found = True
        yield system, front_end, weights @ (members / members.sum(axis=0))
    if not found:
        raise ModelError("the model has no n-gram weights; train ppr_vsm, brno_vsm or ppr_lm")


def _explanation(title: str, front_end: PhoneFrontEnd, weights: Array, top: int) -> Explanation:
    best = np.argsort(-weights, kind="stable")[:top]
    scale = abs(weights[best[0]]) or 1
    ngrams = [
        Ngram(*ngram_name(front_end.inventories, front_end.order, column), weights[column] / scale)
        for column in best
    ]
    return Explanation(title, ngrams)
