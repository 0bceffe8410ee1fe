"""Running a front end over sessions, through the cache."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array, current_device
from spoken_lid.core.cache import Cache, Records, cache_key, is_sound, write_record
from spoken_lid.core.parallel import available_cores, map_jobs
from spoken_lid.core.storage import fingerprint
from spoken_lid.stages.interfaces import FrontEnd
from spoken_lid.stages.session_table import BATCH_SECONDS, SessionTable

_GPU_BATCH_SECONDS = 2400.0
_PROGRESS = "Running the front end"


def extract_records(front_end: FrontEnd, sessions: SessionTable, cache: Cache) -> Records:
    """Every session's record, computing those that the cache lacks.

    Inside `use_workers`, the work is spread over processes. Each batch is kept as soon as it is
    done, so an interrupted call loses only the batches under way.
    """
    folds = np.where(sessions.splits == "train", sessions.folds, -1)
    speech_keys = _speech_keys(front_end, sessions, cache)
    paths = np.empty(len(sessions), object)
    missing: dict[str, tuple[FrontEnd, dict[Path, int]]] = {}
    for fold in np.unique(folds).tolist():
        variant = front_end.without_fold(fold) if fold >= 0 else front_end
        key = _front_end_key(variant)
        for row in np.flatnonzero(folds == fold).tolist():
            paths[row] = path = cache.path("records", fingerprint(key, speech_keys[row]))
            if not is_sound(path):
                missing.setdefault(key, (variant, {}))[1][path] = row
    work = [(variant, np.sort([*rows.values()])) for variant, rows in missing.values()]
    # Smaller batches for a little new speech, so that no worker is left with most of it.
    waiting = sum(sessions.seconds[rows].sum() for _, rows in work)
    seconds = _GPU_BATCH_SECONDS if front_end.owns_gpu else np.clip(waiting / 16, 30, BATCH_SECONDS)
    jobs = [
        _Job(variant, sessions[rows[part]], paths[rows[part]])
        for variant, rows in work
        for part in sessions[rows].batch_rows(seconds)
    ]
    if jobs:
        front_end.prepare()  # here, and not in every worker at once
    if front_end.owns_gpu:
        _run_in_this_process(jobs)
    else:
        list(map_jobs(_Job.run, jobs, _PROGRESS))
    return Records([str(path) for path in paths])


def _own_version(front_end: FrontEnd) -> int | None:
    """A subclass has code that its parent's version knows nothing of."""
    return vars(type(front_end)).get("cache_version")


def _front_end_key(front_end: FrontEnd) -> str:
    if version := _own_version(front_end):
        return fingerprint(front_end._tag, version, front_end.cache_inputs())
    return cache_key(front_end, front_end.cache_inputs(), current_device())


def _speech_keys(front_end: FrontEnd, sessions: SessionTable, cache: Cache) -> list[str]:
    """A session's own key says how its samples are made, so it serves only beside that code."""
    keys = sessions.keys.tolist()
    if _own_version(front_end):

        def read_all() -> list[str]:
            return [key for part in map_jobs(_sample_digests, sessions.batches()) for key in part]

        keys = cache.remember("sample_digests", cache_key(_sample_digests, "".join(keys)), read_all)
    if front_end.reads_origin:
        keys = list(map(fingerprint, keys, sessions.paths, sessions.channels.tolist()))
    return keys


def _sample_digests(sessions: SessionTable) -> list[str]:
    return [fingerprint(speech.samples, speech.sample_rate) for speech in sessions.speech()]


class _Job(NamedTuple):
    front_end: FrontEnd
    sessions: SessionTable
    paths: Array

    def run(self, speech: Iterable[Speech] | None = None) -> None:
        records = self.front_end.transform(list(speech or self.sessions.speech()))
        for record, path in zip(records, self.paths, strict=True):
            write_record(record, path)


def _run_in_this_process(jobs: list[_Job]) -> None:
    """One process owns the GPU, while its threads read and augment the next job's speech."""
    with ThreadPoolExecutor(available_cores()) as threads:

        def start_reading(job: _Job) -> Iterable[Speech]:
            singly = (job.sessions[row : row + 1].speech() for row in range(len(job.sessions)))
            return threads.map(next, singly)

        readings = map(start_reading, jobs)
        upcoming = next(readings, None)
        for job in tqdm(jobs, _PROGRESS, disable=None, leave=False):
            speech, upcoming = upcoming, next(readings, None)
            job.run(speech)
