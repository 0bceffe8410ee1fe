"""Decoding each recording once into cached sessions of speech."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spoken_lid.audio.recording import Recording
from spoken_lid.core.cache import Cache, write_record
from spoken_lid.core.files import file_digest
from spoken_lid.core.parallel import map_jobs
from spoken_lid.core.storage import fingerprint
from spoken_lid.errors import AudioError, without_path
from spoken_lid.parameters.audio import AudioSettings

_BYTES_PER_JOB = 2_000_000
_SHORTEST_SESSION_SECONDS = 2.0

Stretch = tuple[int, Recording, AudioSettings]
Outcome = tuple[int, list[list[Any]] | str]


def cut_recordings(
    manifest: pd.DataFrame, settings: AudioSettings, cache: Cache
) -> tuple[pd.DataFrame, dict[Any, str]]:
    """SessionTable (``row``, ``key``, ``speech_seconds``), and each unreadable row's fault."""
    by_path: dict[str, list[Stretch]] = {}
    for row, recording in zip(manifest.index, Recording.from_manifest(manifest), strict=True):
        by_path.setdefault(str(recording.source), []).append((row, recording, settings))
    # A file's stretches stay in one job, so that a call is decoded once for both its sides.
    sizes = np.array([Path(path).stat().st_size for path in by_path], int)
    jobs: dict[int, list[list[Stretch]]] = {}
    for job, stretches in zip(
        (sizes.cumsum() - sizes) // _BYTES_PER_JOB, by_path.values(), strict=True
    ):
        jobs.setdefault(job, []).append(stretches)
    sessions, unreadable = [], {}
    for outcomes in map_jobs(partial(_cut_files, cache), list(jobs.values()), "Finding speech"):
        for row, outcome in outcomes:
            if isinstance(outcome, str):
                unreadable[row] = outcome
            else:
                sessions += [(row, key, seconds) for key, seconds in outcome]
    table = pd.DataFrame(sessions, columns=["row", "key", "speech_seconds"])
    return table.astype({"row": int, "key": str, "speech_seconds": float}), unreadable


def _cut_files(cache: Cache, files: list[list[Stretch]]) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for stretches in files:
        path = str(stretches[0][1].source)
        digest = file_digest(path)
        for row, recording, settings in stretches:
            # A headerless file's suffix says how to read its bytes.
            inputs = [digest, Path(path).suffix.lower(), settings]
            inputs += [recording.channel, recording.start, recording.end]
            cut = partial(_cut, cache, recording, settings, fingerprint(*inputs))
            try:
                sessions = cache.remember("recordings", inputs, cut)
                if not all(cache.path("speech", key).exists() for key, _ in sessions):
                    sessions = cut()
                outcomes.append((row, sessions))
            except AudioError as error:
                outcomes.append((row, without_path(error, path)))
    return outcomes


def _cut(cache: Cache, recording: Recording, settings: AudioSettings, key: str) -> list[list[Any]]:
    sessions: list[list[Any]] = []
    for speech in recording.sessions(settings):
        session_key = fingerprint(key, len(sessions))
        write_record(speech.to_record(), cache.path("speech", session_key))
        sessions.append([session_key, speech.seconds])
    return sessions


def cut_scarce_classes(
    manifest: pd.DataFrame, cuts: pd.DataFrame, folds: int, settings: AudioSettings, cache: Cache
) -> pd.DataFrame:
    """The manifest's sessions, cut shorter where a class has too few to fill the folds."""
    cuts = cuts[cuts["row"].isin(manifest.index)]
    for _, rows in manifest[manifest["split"] != "test"].groupby(["split", "label"]):
        own = cuts["row"].isin(rows.index)
        if own.sum() < folds:
            seconds = max(cuts["speech_seconds"][own].sum() // folds, _SHORTEST_SESSION_SECONDS)
            if seconds < settings.session_seconds:
                shorter = settings.model_copy(update={"session_seconds": float(seconds)})
                cuts = pd.concat([cuts[~own], cut_recordings(rows, shorter, cache)[0]])
    return cuts.sort_values("row", kind="stable", ignore_index=True)
