import json
import re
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
from spoken_lid.parameters.root import flatten, nest
from spoken_lid.recognition.card import ModelCard, recording_digests
from spoken_lid.recognition.model import Model
from spoken_lid.reporting.trials import SCORE, scored_languages
from spoken_lid.scoring.calibration import Calibration
from spoken_lid.stages import FrontEnd
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.base import System

# A model is passed around, so it does not tell where its maker keeps things.
_PLACES = re.compile(
    r"experiment|data_dir|workers|scheduler|ldc\.|.*\.(path|corpus|labels|strings|models|partitions)$"
)


def stack_scores(*scores: Array) -> Array:
    return np.concatenate(scores, axis=1)


def calibrate(
    absolute: list[bool], scores: Array, sessions: SessionTable, settings: FusionSettings, seed: int
) -> Calibration:
    return Calibration.fit(scores, sessions, sessions.calibration_rows, settings, seed, absolute)


def describe_model(
    name: str,
    results: pd.DataFrame,
    trials: pd.DataFrame,
    sessions: pd.DataFrame,
    *others: pd.DataFrame,
) -> ModelCard:
    """``others`` are any further manifests whose recordings trained a part of the model."""
    originals = sessions[sessions["copy"] == ""]
    known = originals[originals["truth"].isin(sessions.attrs["class_targets"])]
    recordings = (each for rows in (originals, *others) for each in Recording.from_manifest(rows))
    own_results = results[results["system"] == name].dropna(axis="columns", how="all")
    return ModelCard(
        version=version("spoken-lid"),
        date=date.today().isoformat(),
        speech_seconds=known.groupby("truth")["speech_seconds"].sum().round(1).to_dict(),
        results=json.loads(own_results.to_json(orient="records")),  # with None for NaN
        recordings=np.unique(recording_digests(recordings)),
        language_results=_language_results(trials),
    )


def _language_results(trials: pd.DataFrame) -> dict[str, dict[str, float]]:
    """As in the table of results, a recording in which no speech was found counts as wrong."""
    languages = scored_languages(trials)
    known = trials[trials["truth"].isin(languages)]
    best = np.array(languages)[
        known[[SCORE + name for name in languages]].to_numpy().argmax(axis=1)
    ]
    right = (known["truth"] == best) & (known["speech_seconds"] > 0)
    return right.groupby(known["truth"]).agg(clips="size", accuracy="mean").to_dict("index")


def assemble_model(
    warnings: list[str],
    card: ModelCard,
    audio: AudioSettings,
    parameters: dict[str, Any],
    calibration: Calibration,
    by_name: dict[str, System],
    trained: dict[str, FrontEnd],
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
    return Model(audio, target, front_ends, systems, calibration, kept, warnings, card)


def _consumers(front_end_name: str, systems: list[System]) -> list[Stored]:
    own = [system for system in systems if system.front_end_name == front_end_name]
    stages = [stage for system in own for stage in (system.vectorizer, *system.scorers.values())]
    return [stage for stage in stages if stage is not None]
