import json
import re
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from spoken_lid.audio.recording import Recording
from spoken_lid.core.arrays import Array
from spoken_lid.core.storage import Stored
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.parameters.back_end import FusionSettings
from spoken_lid.parameters.root import Parameters, flatten, nest
from spoken_lid.recognition.card import ModelCard, recording_digests
from spoken_lid.recognition.model import Model
from spoken_lid.reporting.scored_recordings import language_results
from spoken_lid.scoring.calibration import Calibration
from spoken_lid.stages import FrontEnd
from spoken_lid.stages.interfaces import GrowingScorer, Scorer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.base import System

# A model is passed around, so it does not tell where its maker keeps things.
_PLACES = re.compile(
    r"experiment|data_dir|workers|scheduler|(ldc|grow|ready)\.|.*\.(path|corpus|labels|strings|models|partitions)$"
)


def stack_scores(*scores: Array) -> Array:
    return np.concatenate(scores, axis=1)


def calibrate(
    absolute: list[bool], scores: Array, sessions: SessionTable, settings: FusionSettings, seed: int
) -> Calibration:
    return Calibration.fit(scores, sessions, sessions.calibration_rows, settings, seed, absolute)


def calibrate_growth(
    scorers: list[Scorer], scores: Array, sessions: SessionTable, parameters: Parameters
) -> Calibration:
    """The calibration of the streams that can grow. It has nothing that belongs to one class."""
    kept = [isinstance(scorer, GrowingScorer) for scorer in scorers]
    absolute = np.array([scorer.absolute for scorer in scorers])[kept]
    settings = parameters.fusion.model_copy(update={"method": "logistic"})
    rows, seed = sessions.calibration_rows, parameters.seed
    return Calibration.fit(
        scores[:, kept], sessions, rows, settings, seed, absolute, class_offsets=False
    )


def describe_model(
    name: str,
    results: pd.DataFrame,
    trials: pd.DataFrame,
    sessions: pd.DataFrame,
    *others: pd.DataFrame,
) -> ModelCard:
    """``others`` are any further manifests whose recordings trained a part of the model."""
    own = results[results["system"] == name].dropna(axis="columns", how="all")
    card = make_card(sessions, json.loads(own.to_json(orient="records")), *others)  # no NaN in it
    by_language = language_results(trials).drop(columns="mistake")
    return replace(card, language_results=by_language.to_dict("index"))


def make_card(
    sessions: pd.DataFrame, results: list[dict[str, Any]], *others: pd.DataFrame
) -> ModelCard:
    originals = sessions[sessions["copy"] == ""]
    seconds = originals.groupby("truth")["speech_seconds"].sum().round(1)
    targets = sorted(set(sessions.attrs["class_targets"]))
    recordings = (each for rows in (originals, *others) for each in Recording.from_manifest(rows))
    digests = dict(zip(sessions["path"], sessions["digest"], strict=True))
    return ModelCard(
        version=version("spoken-lid"),
        date=date.today().isoformat(),
        speech_seconds=seconds.reindex(targets, fill_value=0.0).to_dict(),
        results=results,
        recordings=np.unique(recording_digests(recordings, digests)),
    )


def assemble_model(
    warnings: list[str],
    audio: AudioSettings,
    parameters: dict[str, Any],
    calibration: Calibration,
    by_name: dict[str, System],
    trained: dict[str, FrontEnd],
    card: ModelCard | None = None,
    growth: Calibration | None = None,
) -> Model:
    systems = list(by_name.values())
    front_ends = {
        name: front_end.for_identification(_consumers(name, systems))
        for name, front_end in trained.items()
    }
    kept = nest(
        {key: value for key, value in flatten(parameters).items() if not _PLACES.match(key)}
    )
    target = parameters["corpus"]["target"]
    return Model(audio, target, front_ends, systems, calibration, kept, warnings, card, growth)


def _consumers(front_end_name: str, systems: list[System]) -> list[Stored]:
    own = [system for system in systems if system.front_end_name == front_end_name]
    stages = [stage for system in own for stage in (system.vectorizer, *system.scorers.values())]
    return [stage for stage in stages if stage is not None]
