"""Which sessions build a ready model, and which of them show how it does on a new collection."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from spoken_lid.core.arrays import Array
from spoken_lid.core.storage import fingerprint
from spoken_lid.errors import CorpusError
from spoken_lid.formats.language_names import language_code
from spoken_lid.stages.session_table import SessionTable, copy_seed
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
from spoken_lid.systems.encoder.languages import find_code

# Short speech needs calibrating most. The others show the whitening what a channel does.
_COPY_SHARES = {"crop": 0.6, "telephone": 0.2, "noise": 0.2}


def choose_sessions(
    table: pd.DataFrame, manifest: pd.DataFrame, front_end: EncoderFrontEnd, seed: int
) -> pd.DataFrame:
    """The training sessions with one copy each, and a class for each of Whisper's languages."""
    if "collection" not in manifest:
        raise CorpusError(
            "ready models are calibrated on speech from a collection that was left out, "
            "so the manifest needs a column named collection"
        )
    classes, targets = table.attrs["classes"], table.attrs["class_targets"]
    kinds, shares = zip(*_COPY_SHARES.items(), strict=True)
    # Drawn by the audio's digest, so that a rerun with more recordings finds these in the cache.
    draws = [copy_seed(fingerprint(Path(file).name, seed)) / 2**32 for file in table["file"]]
    drawn = np.array(kinds)[np.searchsorted(np.cumsum(shares), draws)]
    is_kept = (table["copy"] == "") | (table["copy"] == drawn)
    chosen = table[is_kept & (table["split"] == "train")].reset_index(drop=True)
    chosen["collection"] = manifest.loc[chosen["row"], "collection"].to_numpy()
    named = {find_code(name, front_end.codes) for name in targets}
    unheard = [language_code(code) or code for code in front_end.codes if code not in named]
    chosen.attrs = {"classes": classes + unheard, "class_targets": targets + unheard}
    return chosen


def choose_fewer_sessions(table: pd.DataFrame, seconds: float) -> pd.DataFrame:
    """About this much of each class in each collection, for a slow encoder.

    The shortest recordings of at least 3 s give the most speakers for the time. Only crops that
    calibrate are kept as copies.
    """
    originals = table[table["copy"] == ""]
    order = originals["speech_seconds"].mask(originals["speech_seconds"] < 3, np.inf)
    originals = originals.loc[order.sort_values(kind="stable").index]
    groups = ["label", "collection"]
    turn = originals.groupby([*groups, "speaker"]).cumcount()  # every speaker once, then again
    originals = originals.loc[turn.sort_values(kind="stable").index]
    before = originals.groupby(groups)["speech_seconds"].cumsum() - originals["speech_seconds"]
    is_chosen = table["row"].isin(originals["row"][before < seconds])
    calibrates = across_collections(SessionTable.from_table(table))[1]
    is_crop = (table["copy"] == "crop") & calibrates
    return table[is_chosen & ((table["copy"] == "") | is_crop)].reset_index(drop=True)


def across_collections(sessions: SessionTable) -> tuple[SessionTable, Array]:
    """The sessions with folds across collections, and a mask of those that these folds test.

    Users' recordings come from no collection that trained the model, and folds within one flatter
    it. Here a fold is one collection's speech in half of the languages that another one has too.
    """
    assert sessions.collections is not None
    collections = np.unique(sessions.collections, return_inverse=True)[1]
    counts = pd.Series(collections).groupby(sessions.targets).nunique()
    shared = counts.index[counts > 1].to_numpy()
    if len(shared) < 2:
        raise CorpusError("ready models need at least two languages that two collections share")
    is_shared, half = (
        np.isin(sessions.targets, shared),
        np.searchsorted(shared, sessions.targets) % 2,
    )
    return replace(sessions, folds=np.where(is_shared, 1 + 2 * collections + half, 0)), is_shared
