from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from spoken_lid.core.cache import Cache, Records, write_record
from spoken_lid.core.parallel import map_jobs
from spoken_lid.core.storage import fingerprint
from spoken_lid.stages import FrontEnd
from spoken_lid.stages.session_table import BATCH_SECONDS, SessionTable


def train_front_end(front_end: FrontEnd, table: pd.DataFrame, cache: Cache) -> FrontEnd:
    originals = table[(table["split"] == "train") & (table["copy"] == "")]
    front_end, sessions = front_end.with_corpus(originals), SessionTable.from_table(originals)
    if type(front_end).fit is FrontEnd.fit:
        return front_end
    inputs = [front_end, sessions.identity()]
    return cache.remember("front_ends", inputs, partial(front_end.fit, sessions))


def extract_records(front_end: FrontEnd, sessions: SessionTable, cache: Cache) -> Records:
    """Every session's record, computing those that the cache lacks."""
    folds = np.where(sessions.splits == "train", sessions.folds, -1)
    paths = np.empty(len(sessions), object)
    missing: dict[str, tuple[FrontEnd, list[int]]] = {}
    for fold in np.unique(folds).tolist():
        variant = front_end.without_fold(fold) if fold >= 0 else front_end
        variant_key = fingerprint(variant)
        for row in np.flatnonzero(folds == fold).tolist():
            paths[row] = _record_path(cache, variant_key, sessions.keys[row])
            if not paths[row].exists():
                missing.setdefault(variant_key, (variant, []))[1].append(row)
    # Smaller batches for a little new speech, so that no worker is left with most of it.
    waiting = sum(sessions.seconds[rows].sum() for _, rows in missing.values())
    seconds = float(np.clip(waiting / 16, 30, BATCH_SECONDS))
    jobs = [
        (variant, variant_key, batch)
        for variant_key, (variant, rows) in missing.items()
        for batch in sessions[np.sort(rows)].batches(seconds)
    ]
    for _ in map_jobs(partial(_write_records, cache), jobs, "Running the front end"):
        pass
    return Records([str(path) for path in paths])


def _record_path(cache: Cache, front_end_key: str, session_key: str) -> Path:
    return cache.path("records", fingerprint(front_end_key, session_key))


def _write_records(cache: Cache, job: tuple[FrontEnd, str, SessionTable]) -> None:
    front_end, front_end_key, sessions = job
    records = front_end.transform(list(sessions.speech()))
    for key, record in zip(sessions.keys, records, strict=True):
        write_record(record, _record_path(cache, front_end_key, key))
