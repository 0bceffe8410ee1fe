from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from spoken_lid.audio import Speech
from spoken_lid.core.cache import Cache, Records, is_sound, stage_key, write_record
from spoken_lid.core.parallel import available_cores, map_jobs
from spoken_lid.core.storage import fingerprint
from spoken_lid.stages import FrontEnd
from spoken_lid.stages.session_table import BATCH_SECONDS, SessionTable
from spoken_lid.systems.base import Recipe
from spoken_lid.systems.phones.imported import ImportedStrings

_GPU_BATCH_SECONDS = 2400.0
_PROGRESS = "Running the front end"


def train_front_end(
    recipe: Recipe, table: pd.DataFrame, cache: Cache, recognizer_rows: pd.DataFrame | None = None
) -> FrontEnd:
    originals = table[(table["split"] == "train") & (table["copy"] == "")]
    front_end = recipe.make_front_end().with_corpus(pd.concat([originals, recognizer_rows]))
    if type(front_end).fit is FrontEnd.fit:
        return front_end
    sessions = SessionTable.from_table(originals)
    key = stage_key(front_end, sessions.identity())
    return cache.remember("front_ends", key, partial(front_end.fit, sessions))


def extract_records(front_end: FrontEnd, sessions: SessionTable, cache: Cache) -> Records:
    """Every session's record, computing those that the cache lacks."""
    folds = np.where(sessions.splits == "train", sessions.folds, -1)
    keys = _session_keys(front_end, sessions)
    paths = np.empty(len(sessions), object)
    missing: dict[str, tuple[FrontEnd, list[int]]] = {}
    for fold in np.unique(folds).tolist():
        variant = front_end.without_fold(fold) if fold >= 0 else front_end
        variant_key = stage_key(variant, variant.outside_inputs())
        for row in np.flatnonzero(folds == fold).tolist():
            paths[row] = _record_path(cache, variant_key, keys[row])
            if not is_sound(paths[row]):
                missing.setdefault(variant_key, (variant, []))[1].append(row)
    on_gpu = getattr(front_end, "owns_gpu", False)
    # Smaller batches for a little new speech, so that no worker is left with most of it.
    waiting = sum(sessions.seconds[rows].sum() for _, rows in missing.values())
    seconds = _GPU_BATCH_SECONDS if on_gpu else float(np.clip(waiting / 16, 30, BATCH_SECONDS))
    jobs = [
        _Job(variant, batch, [_record_path(cache, own, k) for k in _session_keys(variant, batch)])
        for own, (variant, rows) in missing.items()
        for batch in sessions[np.sort(rows)].batches(seconds)
    ]
    if on_gpu:
        _run_in_this_process(jobs)
    else:
        list(map_jobs(_Job.run, jobs, _PROGRESS))
    return Records([str(path) for path in paths])


def _session_keys(front_end: FrontEnd, sessions: SessionTable) -> list[str]:
    """Imported phone strings are found by a recording's name, so there the name counts too."""
    if any(isinstance(each, ImportedStrings) for each in getattr(front_end, "sets", [])):
        return list(map(fingerprint, sessions.keys, sessions.paths, sessions.channels.tolist()))
    return sessions.keys.tolist()


def _record_path(cache: Cache, front_end_key: str, session_key: str) -> Path:
    return cache.path("records", fingerprint(front_end_key, session_key))


class _Job(NamedTuple):
    front_end: FrontEnd
    sessions: SessionTable
    paths: list[Path]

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
