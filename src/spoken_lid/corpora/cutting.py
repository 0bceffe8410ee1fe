"""Finding the speech of a corpus: each recording is decoded once, into sessions."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from functools import cache as memoised
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spoken_lid.audio import READER_VERSION, Recording, file_of, source_digest
from spoken_lid.core.cache import Cache, cache_key, is_sound, write_record
from spoken_lid.core.parallel import map_jobs
from spoken_lid.core.storage import fingerprint
from spoken_lid.errors import AudioError, without_path
from spoken_lid.parameters.audio import AudioSettings

_BYTES_PER_JOB = 2_000_000
_SHORTEST_SESSION_SECONDS = 2.0
_COLUMNS = {"row": int, "key": str, "speech_seconds": float, "digest": str}


class Cuts(NamedTuple):
    sessions: pd.DataFrame
    """Each one's manifest ``row``, ``key`` in the cache, ``speech_seconds`` and file ``digest``."""
    unreadable: dict[Hashable, str]
    """By row, why it cannot be read."""
    damaged: dict[Hashable, list[str]]
    """By row, warnings about a recording that was read all the same."""


def cut_recordings(manifest: pd.DataFrame, settings: AudioSettings, cache: Cache | None) -> Cuts:
    """Without a cache, the speech is only measured, and keys and digests are empty."""
    recordings = Recording.from_manifest(manifest)
    cut = partial(_cut_rows, settings, cache, cache_key(_cut, READER_VERSION))
    jobs = _group_into_jobs(dict(zip(manifest.index, recordings, strict=True)))
    sessions, unreadable, damaged = [], {}, {}
    for outcomes in map_jobs(cut, jobs, "Finding speech"):
        for row, outcome in outcomes.items():
            if "fault" in outcome:
                unreadable[row] = outcome["fault"]
                continue
            sessions += [(row, *session, outcome["digest"]) for session in outcome["sessions"]]
            if outcome["warnings"]:
                damaged[row] = outcome["warnings"]
    table = pd.DataFrame(sessions, columns=list(_COLUMNS)).astype(_COLUMNS)
    return Cuts(table, unreadable, damaged)


def _group_into_jobs(recordings: dict[Hashable, Recording]) -> list[dict[Hashable, Recording]]:
    """A file's stretches stay in one job, so that a call is decoded once for both its sides."""
    names = list(dict.fromkeys(recording.name for recording in recordings.values()))
    files = list(map(file_of, names))
    sharing = Counter(files)  # a Parquet file holds many recordings
    sizes = np.array([file.stat().st_size // sharing[file] for file in files], int)
    numbers = dict(zip(names, (sizes.cumsum() - sizes) // _BYTES_PER_JOB, strict=True))
    jobs: dict[int, dict[Hashable, Recording]] = {}
    for row, recording in recordings.items():
        jobs.setdefault(numbers[recording.name], {})[row] = recording
    return list(jobs.values())


def _cut_rows(
    settings: AudioSettings, cache: Cache | None, code: str, job: dict[Hashable, Recording]
) -> dict[Hashable, dict[str, Any]]:
    digest_of = memoised(source_digest)

    def cached(recording: Recording, cache: Cache) -> dict[str, Any]:
        def is_whole(outcome: dict[str, Any]) -> bool:
            return all(is_sound(cache.path("speech", key)) for key, _ in outcome["sessions"])

        digest = digest_of(recording.name)
        suffix = file_of(recording.name).suffix.lower()  # says how to read a headerless file
        key = fingerprint(replace(recording, source=digest + suffix), settings, code)
        cut = partial(_cut, recording, settings, cache)
        return cache.remember("recordings", key, cut, is_whole) | {"digest": digest}

    outcomes: dict[Hashable, dict[str, Any]] = {}
    for row, recording in sorted(job.items(), key=lambda item: item[1].name):
        try:
            outcomes[row] = cached(recording, cache) if cache else _cut(recording, settings, None)
        except AudioError as error:
            outcomes[row] = {"fault": without_path(error, recording.name)}
    return outcomes


def _cut(recording: Recording, settings: AudioSettings, cache: Cache | None) -> dict[str, Any]:
    """A session's key is a digest of its samples, so it is the same wherever the file is."""
    sessions = []
    warnings: list[str] = []
    for speech in recording.sessions(settings, warnings.append):
        key = ""
        if cache:
            key = fingerprint(record := speech.to_record())
            write_record(record, cache.path("speech", key))
        sessions.append([key, speech.seconds])
    return {"sessions": sessions, "warnings": warnings, "digest": ""}


def cut_scarce_classes(
    manifest: pd.DataFrame, cuts: pd.DataFrame, folds: int, settings: AudioSettings, cache: Cache
) -> pd.DataFrame:
    """The manifest's sessions, cut shorter where a class has too few to fill the folds.

    A class is cut no shorter than the others, except to give it two sessions. Otherwise the
    scorers would learn to tell it by the length of its sessions.
    """
    cuts = cuts[cuts["row"].isin(manifest.index)]
    for _, split in manifest[manifest["split"] != "test"].groupby("split"):
        by_class = cuts.groupby(cuts["row"].map(split["label"]))["speech_seconds"]
        totals, counts = by_class.sum(), by_class.size()
        usual = np.minimum(totals // folds, by_class.median()).max()
        for label in counts.index[counts < folds]:
            rows = split[split["label"] == label]
            seconds = max(min(usual, totals[label] // 2), _SHORTEST_SESSION_SECONDS)
            if seconds < settings.session_seconds:
                shorter = settings.model_copy(update={"session_seconds": float(seconds)})
                own = cut_recordings(rows, shorter, cache).sessions
                cuts = pd.concat([cuts[~cuts["row"].isin(rows.index)], own], ignore_index=True)
    return cuts.sort_values("row", kind="stable", ignore_index=True)
