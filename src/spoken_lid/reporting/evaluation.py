"""Scoring a saved model on a labelled corpus."""

import logging
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from spoken_lid import corpora
from spoken_lid.audio.recording import Recording
from spoken_lid.core.files import AnyPath
from spoken_lid.corpora.manifest import label_key, some_of, target_labels
from spoken_lid.ensemble.selection_table import selection_table
from spoken_lid.errors import AudioError, CorpusError, ParameterError
from spoken_lid.parameters.corpus import CorpusSettings
from spoken_lid.parameters.root import Parameters
from spoken_lid.recognition.candidates import find_language, find_languages
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.recognizer import Recognizer
from spoken_lid.reporting.report import RunSummary
from spoken_lid.reporting.trials import build_trials, conditions
from spoken_lid.reporting.used_parameters import used_parameters
from spoken_lid.scoring.output_codes import OutputCodes

logger = logging.getLogger(__name__)


def evaluate_corpus(
    recognizer: Recognizer,
    corpus: AnyPath,
    parameters: Mapping[str, Any] | None = None,
    *,
    name: str = "model",
    languages: Iterable[str] | None = None,
    workers: int | None = None,
) -> RunSummary:
    """Identify the corpus's test rows, or all of its rows if it has none.

    The corpus is read with the settings that trained the model, as changed by ``parameters``.
    The candidates are ``languages``, or else all of the model's.
    """
    started, model = time.perf_counter(), recognizer.model
    settings, notes = corpus_settings(model, parameters or {}), list(model.warnings)
    known = recognizer.languages
    candidates = sorted(
        {known[i] for each in languages or known for i in find_languages(each, known)}
    )
    manifest = with_truth(corpora.read_corpus(corpus, settings.corpus), settings.corpus, known)
    if (manifest["split"] == "test").any():
        manifest = manifest[manifest["split"] == "test"]
    else:
        doubt = "" if model.card else ", even any that trained the model"
        notes.append(f"The corpus has no test rows, so all were scored{doubt}.")
    trials = _score(recognizer, manifest, candidates, workers)
    if not len(trials):
        raise CorpusError(f"none of the recordings in {corpus} can be read")
    if len(trials) < len(manifest):
        notes.append(
            f"{len(manifest) - len(trials)} of {len(manifest)} recordings were unreadable."
        )
    if model.card and (heard := model.card.trained_on(Recording.from_manifest(trials)).sum()):
        notes.append(
            f"{heard} of these {len(trials)} recordings trained the model, "
            "so the results are too good."
        )
    partitions = {
        system.name: selection_table(scorer.ranking_, model.calibration.classes)
        for system in model.systems
        for scorer in system.scorers.values()
        if isinstance(scorer, OutputCodes) and len(scorer.ranking_.partitions)
    }
    return RunSummary(
        f"{name} on {Path(corpus).absolute().name}",
        {name: trials},
        notes + _describe_candidates(trials, candidates),
        partitions,
        used_parameters(model),
        {"identify": time.perf_counter() - started},
        corpus,
        settings.report,
    )


def corpus_settings(model: Model, changes: Mapping[str, Any]) -> Parameters:
    trained = model.parameters.get("corpus", {}) | {"target": model.target}
    kept = {f"corpus.{key}": trained[key] for key in CorpusSettings.model_fields if key in trained}
    settings = Parameters().changed(kept | dict(changes))
    if fixed := [key for key in changes if not key.startswith(("corpus.", "report."))]:
        raise ParameterError(
            f"{fixed[0]} cannot change once a model is trained; evaluate takes only the "
            "corpus.* and report.* parameters"
        )
    return settings


def with_truth(manifest: pd.DataFrame, settings: CorpusSettings, known: list[str]) -> pd.DataFrame:
    """Add each row's true label, and spell it and the row's targets as the model does."""
    same = {label_key(name): name for name in known}

    def spelt(label: str) -> str:
        if settings.target == "language" and label and label_key(label) not in same:
            with suppress(ParameterError):  # de-DE, deu and German are all de
                return known[find_language(label, known)]
        return same.get(label_key(label), label)

    truth = target_labels(manifest, settings.target)
    if settings.target == "dialect":
        # Training names a dialect in full if two languages have it, and this corpus may lack one.
        in_full = manifest["language"] + " (" + manifest["dialect"] + ")"
        truth = truth.mask(in_full.map(label_key).isin(same), in_full)
    lists = {each: "|".join(map(spelt, each.split("|"))) for each in manifest["targets"].unique()}
    return manifest.assign(
        truth=truth.map({label: spelt(label) for label in truth.unique()}),
        targets=manifest["targets"].map(lists),
    )


def _score(
    recognizer: Recognizer, manifest: pd.DataFrame, candidates: list[str], workers: int | None
) -> pd.DataFrame:
    """The closed-set trials of the rows that can be read."""
    recordings = Recording.from_manifest(manifest)
    answers = recognizer.identify_many(
        recordings, languages=candidates, thorough=True, workers=workers
    )
    values = np.full((len(manifest), 2 + len(candidates)), np.nan)
    readable = np.ones(len(manifest), bool)
    for row, answer in enumerate(tqdm(answers, total=len(manifest), disable=None, leave=False)):
        if isinstance(answer, AudioError):
            logger.warning("Skipped %s", answer)
            readable[row] = False
        elif answer.probabilities:
            probabilities = np.array([answer.probabilities[name] for name in candidates])
            scores = np.log(probabilities + np.finfo(float).tiny)
            values[row] = answer.speech_seconds, answer.out_of_set, *scores
    return build_trials(manifest, candidates, values)[readable].reset_index(drop=True)


def _describe_candidates(trials: pd.DataFrame, candidates: list[str]) -> list[str]:
    """Say where the corpus's languages and the candidates differ."""
    spoken, notes = set(trials["truth"]), []
    if unknown := sorted(spoken - set(candidates)):
        notes.append(f"Not among the candidates, so scored as out of set: {some_of(unknown, 30)}.")
    among = max(len(condition.languages) for condition in conditions(trials))
    if 0 < (present := len(spoken) - len(unknown)) < among:
        notes.append(
            f"Every measure is among {among} languages, of which the corpus has {present}. "
            "--languages narrows the candidates."
        )
    return notes
