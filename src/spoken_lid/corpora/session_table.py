"""The table of sessions: a row of the manifest for each, with its class, fold and cached audio."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from spoken_lid.audio import crop_seconds
from spoken_lid.core.cache import Cache
from spoken_lid.core.storage import fingerprint
from spoken_lid.corpora.manifest import COLUMNS, KNOWN_CLASSES, SPLITS
from spoken_lid.parameters.back_end import AugmentSettings
from spoken_lid.stages.session_table import copy_seed

_SMALL_SECONDS = 3600
_USUAL_COPIES = ["crop", "speed", "noise", "telephone"]


def describe_sessions(
    manifest: pd.DataFrame, cuts: pd.DataFrame, train: pd.DataFrame, cache: Cache
) -> pd.DataFrame:
    """The sessions of these rows. ``train`` decides which classes there are."""
    rows = manifest[[*COLUMNS, "label", "truth"]].rename_axis("row").reset_index()
    table = rows.merge(cuts, on="row")
    files = [str(cache.path("speech", key)) for key in table["key"]]
    table = table.assign(file=pd.Series(files, dtype=str), copy="", fold=-1)
    classes = train.attrs.get(KNOWN_CLASSES, {}) | train.groupby("label")["truth"].first().to_dict()
    table.attrs = {"classes": list(classes), "class_targets": list(classes.values())}
    return table


def add_copies(table: pd.DataFrame, settings: AugmentSettings, seed: int) -> pd.DataFrame:
    """The table with augmented copies, in order of split. They are made when they are read."""
    kinds: Sequence[str] | None = settings.copies
    if kinds is None:
        # Crops teach the calibration about short speech. The others help a little, at four times
        # the front end's work, which only a small corpus does not notice.
        kinds = _USUAL_COPIES if table["speech_seconds"].sum() <= _SMALL_SECONDS else ["crop"]
    parts = []
    for split in SPLITS:
        originals = table[table["split"] == split]
        parts.append(originals)
        room = settings.max_sessions - len(originals)
        for kind in dict.fromkeys(kinds):
            chosen = originals.sample(min(max(room, 0), len(originals)), random_state=seed)
            copies = chosen.sort_index().assign(copy=kind)
            copies["key"] = [fingerprint(key, kind, seed) for key in copies["key"]]
            if kind == "crop":
                pairs = zip(copies["speech_seconds"], copies["key"], strict=True)
                copies["speech_seconds"] = np.array(
                    [crop_seconds(seconds, seed=copy_seed(key)) for seconds, key in pairs]
                )
            if len(copies):
                parts.append(copies)
            room -= len(copies)
    result = pd.concat(parts, ignore_index=True)
    result.attrs = table.attrs
    return result
