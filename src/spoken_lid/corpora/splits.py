"""Keeping each speaker and each recording on one side of a split."""

import logging

import numpy as np
import pandas as pd

from spoken_lid.core.arrays import Array
from spoken_lid.corpora.manifest import SPLITS, class_labels, some_of
from spoken_lid.errors import CorpusError

logger = logging.getLogger(__name__)


def speaker_numbers(rows: pd.DataFrame) -> Array:
    """A number for each row's speaker, with its recording standing in for an unknown one."""
    speaker = rows["speaker"]
    return pd.factorize(("s" + speaker).mask(speaker == "", "r" + rows["recording"]))[0]


def linked_groups(rows: pd.DataFrame) -> Array:
    """A number shared by all the rows that a speaker or a recording connects."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    speaker, recording = speaker_numbers(rows), len(rows) + pd.factorize(rows["recording"])[0]
    links = coo_array((np.ones(len(rows)), (speaker, recording)), shape=(2 * len(rows),) * 2)
    return pd.factorize(connected_components(links, directed=False)[1][speaker])[0]


def find_leaks(manifest: pd.DataFrame) -> list[str]:
    """A sentence on the speakers, and one on the recordings, that are in several splits."""
    remedies = {
        "speaker": "keep each in one split, or give different people different names",
        "recording": "keep all parts and sides of each in one split",
    }
    leaks = []
    for column, remedy in remedies.items():
        pairs = manifest.loc[manifest[column] != "", [column, "split"]].drop_duplicates()
        shared = pairs[pairs[column].duplicated(keep=False)].groupby(column)["split"]
        if names := [f"{name} ({', '.join(splits)})" for name, splits in shared]:
            leaks.append(f"{column}s on both sides of a split: {some_of(names, 10)}; {remedy}")
    return leaks


def check_speakers(manifest: pd.DataFrame) -> None:
    """Raise a `CorpusError` that names any speaker or recording on both sides of a split."""
    if leaks := find_leaks(manifest):
        raise CorpusError(leaks[0])


def drop_leaks(manifest: pd.DataFrame) -> pd.DataFrame:
    """Keep each speaker and recording only in its latest split, to mend a published corpus."""
    stage = manifest["split"].map(SPLITS.index)
    by_speaker = stage.groupby(speaker_numbers(manifest)).transform("max")
    by_recording = stage.groupby(manifest["recording"]).transform("max")
    leaked = (stage < by_speaker) | (stage < by_recording)
    if leaked.any():
        logger.info("Left out %d rows whose speaker or call is in a later split", leaked.sum())
    return manifest[~leaked].reset_index(drop=True)


def merge_dev(manifest: pd.DataFrame) -> pd.DataFrame:
    """Make the development set part of the train set."""
    return manifest.assign(split=manifest["split"].replace("dev", "train"))


def carve_dev(manifest: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    """Move about ``share`` of each class's training speakers to a new development set.

    A corpus that has a development set is returned as it is.
    """
    is_train = (manifest["split"] == "train").to_numpy()
    if share == 0 or not is_train.any() or (manifest["split"] == "dev").any():
        return manifest
    train = manifest[is_train]
    groups = linked_groups(train)
    labels, names = pd.factorize(class_labels(train))
    people = np.unique(np.column_stack([groups, labels, speaker_numbers(train)]), axis=0)
    members = np.split(people[:, 1], np.flatnonzero(np.diff(people[:, 0])) + 1)
    total = np.bincount(people[:, 1])
    moved = np.zeros_like(total)
    in_dev = np.zeros(len(members), bool)
    for group in np.random.default_rng(seed).permutation(len(members)):
        classes, counts = np.unique(members[group], return_counts=True)
        before, size = moved[classes], total[classes]
        is_nearer = (before + counts / 2 - share * size) @ counts <= 0
        if (is_nearer or not before.all()) and (before + counts < size).all():
            moved[classes] += counts
            in_dev[group] = True
    if not moved.all():
        raise CorpusError(
            f"too few independent speakers in {some_of(names[moved == 0])} to spare a "
            "development set; set corpus.dev_share=0 to cross-fit instead"
        )
    split = manifest["split"].to_numpy(copy=True)
    split[np.flatnonzero(is_train)[in_dev[groups]]] = "dev"
    return manifest.assign(split=pd.Series(split, manifest.index, dtype=str))
