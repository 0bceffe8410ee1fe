"""Scoring a saved model on a labelled corpus."""

import logging
import time

import numpy as np
from tqdm import tqdm

from spoken_lid import corpora
from spoken_lid.audio.recording import Recording
from spoken_lid.core.files import AnyPath
from spoken_lid.ensemble.selection_table import selection_table
from spoken_lid.errors import AudioError, CorpusError
from spoken_lid.recognition.recognizer import Recognizer
from spoken_lid.reporting.report import RunSummary
from spoken_lid.reporting.trials import build_trials
from spoken_lid.scoring.output_codes import OutputCodes

logger = logging.getLogger(__name__)


def evaluate_corpus(
    recognizer: Recognizer, corpus: AnyPath, *, name: str = "model", workers: int | None = None
) -> RunSummary:
    """Identify the corpus's test rows, or all of its rows if it has none."""
    started, model = time.perf_counter(), recognizer.model
    manifest, notes = corpora.read_corpus(corpus), list(model.warnings)
    spelling = {corpora.label_key(language): language for language in recognizer.languages}
    truth = corpora.target_labels(manifest, model.target)
    manifest = manifest.assign(truth=[spelling.get(corpora.label_key(t), t) for t in truth])
    if (manifest["split"] == "test").any():
        manifest = manifest[manifest["split"] == "test"]
    else:
        notes.append(
            "The corpus has no test rows, so all were scored, even any that trained the model."
        )
    if unknown := sorted(set(manifest["truth"]) - set(recognizer.languages)):
        notes.append(f"Not in the model, so scored as out of set: {', '.join(unknown)}.")
    recordings = Recording.from_manifest(manifest)
    answers = recognizer.identify_many(recordings, thorough=True, workers=workers)
    values = np.full((len(manifest), 2 + len(recognizer.languages)), np.nan)
    readable = np.ones(len(manifest), bool)
    for row, answer in enumerate(tqdm(answers, total=len(manifest), disable=None, leave=False)):
        if isinstance(answer, AudioError):
            logger.warning("Skipped %s", answer)
            readable[row] = False
        elif answer.probabilities:
            scores = np.log(np.array([*answer.probabilities.values()]) + np.finfo(float).tiny)
            values[row] = answer.speech_seconds, answer.out_of_set, *scores
    if not readable.any():
        raise CorpusError(f"none of the recordings in {corpus} can be read")
    if not readable.all():
        notes.append(f"{(~readable).sum()} of {len(manifest)} recordings were unreadable.")
    trials = build_trials(manifest, recognizer.languages, values)[readable]
    partitions = {
        system.name: selection_table(scorer.ranking_, model.calibration.classes)
        for system in model.systems
        for scorer in system.scorers.values()
        if isinstance(scorer, OutputCodes) and len(scorer.ranking_.partitions)
    }
    return RunSummary(
        f"{name} on {corpus}",
        {name: trials.reset_index(drop=True)},
        notes,
        partitions,
        model.parameters,
        {"identify": time.perf_counter() - started},
    )
