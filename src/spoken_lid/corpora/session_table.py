"""The table of sessions: a row of the manifest for each, with its class, fold and cached audio."""

import numpy as np
import pandas as pd

from spoken_lid.audio import crop_seconds
from spoken_lid.core.cache import Cache
from spoken_lid.core.storage import fingerprint
from spoken_lid.corpora.manifest import COLUMNS, KNOWN_CLASSES, SPLITS
from spoken_lid.parameters.back_end import AugmentSettings
from spoken_lid.stages.session_table import copy_seed

_SMALL_SECONDS = 3600
# Each kind of copy, and of how many sessions one gets it.
_USUAL_COPIES = {"crop": 1, "speed": 1, "noise": 1, "telephone": 1}
_FEW_COPIES = {"crop": 1, "noisy_telephone": 2}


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


def add_copies(
    table: pd.DataFrame, settings: AugmentSettings, seed: int, few: bool = False
) -> pd.DataFrame:
    """The table with augmented copies, in order of split. They are made when they are read.

    ``few`` asks for the default that suits a pretrained encoder.
    """
    kinds = _FEW_COPIES if few else _USUAL_COPIES
    if settings.copies is not None:
        kinds = dict.fromkeys(settings.copies, 1)
    elif table["speech_seconds"].sum() > _SMALL_SECONDS:
        # Crops teach the calibration about short speech. The others help a little, and are worth
        # the front end's work only on a small corpus.
        kinds = {"crop": 1}
    parts = []
    for split in SPLITS:
        originals = table[table["split"] == split]
        parts.append(originals)
        room = settings.max_sessions - len(originals)
        # Counted within each class, so that no class can be told by its share of spoilt speech.
        place = originals.groupby("label").cumcount()
        for kind, step in kinds.items():
            due = originals[place % step == 0]
            chosen = due.sample(min(max(room, 0), len(due)), random_state=seed)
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
