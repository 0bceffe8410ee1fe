from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spoken_lid.core.arrays import Array, Matrix, log_softmax
from spoken_lid.core.cache import Records
from spoken_lid.errors import CorpusError
from spoken_lid.metrics import expected_calibration_error
from spoken_lid.parameters.root import Parameters
from spoken_lid.pipelines.fusion.nodes import make_card
from spoken_lid.pipelines.ready.sessions import across_collections
from spoken_lid.pipelines.system.nodes import train_scorers
from spoken_lid.recognition.model import Model
from spoken_lid.scoring.calibration import Calibration
from spoken_lid.stages import FrontEnd, Vectorizer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.base import Recipe, System
from spoken_lid.systems.encoder.families.whisper.scores import WhisperScores

# Few calibrating sessions are longer, and long ones would blur a change of language.
_SESSION_SECONDS = 14.0


def load_encoder(recipe: Recipe) -> FrontEnd:
    return recipe.make_front_end()


def train_system(
    name: str,
    recipe: Recipe,
    records: Records,
    sessions: SessionTable,
    vectorizer: Vectorizer,
    vectors: Matrix,
) -> tuple[System, dict[str, Array]]:
    """The system, and its held-out scores with folds of "speakers" and of "collections"."""
    scores = {}
    for kind, table in {
        "speakers": sessions,
        "collections": across_collections(sessions)[0],
    }.items():
        system, scores[kind] = train_scorers(name, recipe, records, table, vectorizer, vectors)
    return system, scores


def join_scores(
    first: dict[str, Array], second: dict[str, Array], sessions: SessionTable, fewer: SessionTable
) -> dict[str, Array]:
    """The streams of both systems, on the fewer sessions that the second has heard."""
    rows = pd.Index(sessions.keys).get_indexer(fewer.keys)
    return {kind: np.concatenate([first[kind][rows], second[kind]], axis=1) for kind in second}


def calibrate(
    scores: dict[str, Array],
    sessions: SessionTable,
    systems: dict[str, System],
    parameters: Parameters,
) -> Calibration:
    """Only the streams' weights are fitted, as few languages are in two collections.

    Nearly all of users' speech is in languages that Whisper knows. So those alone set the weights,
    and the others start ``ready.rare_penalty`` behind.
    """
    scorers = [each for system in systems.values() for each in system.scorers.values()]
    whisper = next(each for each in scorers if isinstance(each, WhisperScores))
    if whisper.confusions_ is None:
        raise CorpusError("ready models need a multilingual Whisper, and some of its languages")
    is_common = np.isin(
        sessions.target_names, np.array(sessions.class_targets)[whisper.confusions_.matches >= 0]
    )
    calibration = Calibration.fit(
        scores["collections"],
        sessions,
        across_collections(sessions)[1] & is_common[sessions.targets],
        parameters.fusion,
        parameters.seed,
        [each.absolute for each in scorers],
        class_offsets=False,
    )
    calibration.fuser.offsets_[~is_common] -= parameters.ready.rare_penalty
    return calibration


def finish_model(
    model: Model,
    scores: dict[str, Array],
    sessions: SessionTable,
    heard: pd.DataFrame,
    parameters: Parameters,
) -> tuple[Model, pd.DataFrame, str]:
    """The model with its card, the table of each language's support, and a summary.

    ``heard`` is all the sessions that any of its systems learnt from.
    """
    audio = model.audio.model_copy(
        update={"session_seconds": min(model.audio.session_seconds, _SESSION_SECONDS)}
    )
    model = replace(model, audio=audio, growth=model.calibration)
    originals = sessions.copies == ""
    fair = originals & across_collections(sessions)[1]
    speakers, by_speaker = _measure(model, scores["speakers"][originals], sessions[originals])
    others, by_collection = _measure(model, scores["collections"][fair], sessions[fair])
    results = [
        {"test_set": "held-out speakers"} | speakers,
        {"test_set": "another collection"} | others,
    ]
    languages = by_speaker.join(by_collection.add_prefix("other_collection_")).round(3)
    model.card = card = replace(
        make_card(heard, results),
        language_results={name: row.dropna().to_dict() for name, row in languages.iterrows()},
        credit=parameters.ready.credit,
    )
    minutes = (pd.Series(card.speech_seconds) / 60).round(1).to_frame("minutes")
    table = minutes.join(languages).rename_axis("language").reset_index()
    return model, table, pd.DataFrame(results).round(3).to_string(index=False) + "\n"


def _measure(
    model: Model, scores: Array, sessions: SessionTable
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Overall results and each language's, from held-out scores, as `identify` would use them."""
    fused = log_softmax(model.calibration.log_likelihoods(scores, sessions.seconds))
    right = pd.Series(fused.argmax(axis=1) == sessions.targets)
    error = float(expected_calibration_error(fused, sessions.targets))
    by_language = right.groupby(np.array(sessions.target_names)[sessions.targets])
    overall = {"trials": len(right), "accuracy": float(right.mean()), "ece": error}
    return overall, by_language.agg(clips="size", accuracy="mean").astype(float)
