"""Cross-fitting folds that share no speaker."""

import heapq

import numpy as np
import pandas as pd

from spoken_lid.core.arrays import Array
from spoken_lid.corpora.manifest import some_of
from spoken_lid.corpora.splits import linked_groups, speaker_numbers
from spoken_lid.errors import CorpusError

_NO_SPEAKERS = (
    "The estimate is optimistic for {}: speakers are not labelled, so folds are made by file "
    "and may share a voice."
)
_BY_SPEAKER = (
    "The estimate is optimistic for {}: the speakers share their recordings, "
    "so one recording is in several folds."
)
_BY_TIME = (
    "The estimate is optimistic for {}: with only one independent speaker or recording, "
    "folds are blocks of time."
)


def assign_folds(sessions: pd.DataFrame, *, folds: int, seed: int) -> tuple[Array, list[str]]:
    """Each session's fold, -1 in the test split, and notes on where the folds fall short.

    ``sessions`` is a manifest with one row a session, in time order, and the further columns
    ``label`` and ``speech_seconds``. Within each split, speakers and recordings stay in one fold,
    each class's speech is spread evenly, and each trained class is in two folds or more.
    """
    assigned = np.full(len(sessions), -1)
    notes: dict[str, set[str]] = {_NO_SPEAKERS: set(), _BY_SPEAKER: set(), _BY_TIME: set()}
    trained = set(sessions.loc[sessions["split"] == "train", "label"].unique())
    for split in ("train", "dev", "calibration"):
        mask = (sessions["split"] == split).to_numpy()
        if not mask.any():
            continue
        rows = sessions[mask]
        counts = rows["label"].value_counts()
        if lone := sorted(trained.intersection(counts.index[counts == 1])):
            raise CorpusError(
                f"only one stretch of speech for {some_of(lone)} in the {split} split; "
                "add recordings, as cross-fitting needs two or more"
            )
        rng = np.random.default_rng(seed)
        assigned[mask], shortfalls = _fold_split(rows, folds, rng)
        for label, note in shortfalls.items():
            if label in trained and (split == "train" or note != _NO_SPEAKERS):
                notes[note].add(label)
    return assigned, [note.format(some_of(sorted(who))) for note, who in notes.items() if who]


def _fold_split(
    rows: pd.DataFrame, folds: int, rng: np.random.Generator
) -> tuple[Array, dict[str, str]]:
    """The folds of one split, and the note that applies to each class that has one."""
    labels, names = pd.factorize(rows["label"])
    seconds = np.maximum(rows["speech_seconds"].to_numpy(float), 1e-3)
    shares = seconds / np.bincount(labels, seconds)[labels]
    assigned = _balance(linked_groups(rows), labels, shares, folds, rng)
    speaker, recording = speaker_numbers(rows), pd.factorize(rows["recording"])[0]
    unnamed = (rows["speaker"] == "").to_numpy()
    notes = {}
    for label, members in pd.Series(labels).groupby(labels).indices.items():
        if np.ptp(assigned[members]) > 0:
            if unnamed[members].any():
                notes[names[label]] = _NO_SPEAKERS
        elif np.ptp(speaker[members]) > 0:
            one_class = np.zeros(len(members), int)
            assigned[members] = _balance(speaker[members], one_class, shares[members], folds, rng)
            notes[names[label]] = _BY_SPEAKER
        else:
            assigned[members] = _time_blocks(recording[members], shares[members], folds)
            notes[names[label]] = _BY_TIME
    return assigned, notes


def _balance(
    groups: Array, labels: Array, shares: Array, folds: int, rng: np.random.Generator
) -> Array:
    """Give each group, large ones first, to the fold that has least of its classes so far."""
    groups = pd.factorize(groups)[0]
    parts = pd.Series(shares).groupby([groups, labels]).sum()
    group, label = (parts.index.get_level_values(level).to_numpy() for level in (0, 1))
    share = parts.to_numpy()
    first, n_classes = np.unique(group, return_index=True, return_counts=True)[1:]
    # The jitter lets the seed matter without sending a large group to the back.
    order = np.argsort(-np.bincount(group, share) * rng.uniform(0.8, 1.2, len(first)))
    load = np.zeros((label.max() + 1, folds))
    fold_of = np.zeros(len(first), int)
    for mixed in order[n_classes[order] > 1]:
        own = slice(first[mixed], first[mixed] + n_classes[mixed])
        present = load[label[own]] > 0
        confined = present[present.sum(axis=1) == 1].sum(axis=0)  # classes left in one fold
        cost = share[own] @ load[label[own]]
        fold_of[mixed] = np.lexsort((load.sum(axis=0), cost, confined))[0]
        load[label[own], fold_of[mixed]] += share[own]
    pure = order[n_classes[order] == 1]
    for one, where in pd.Series(pure).groupby(label[first[pure]]).indices.items():
        heap = sorted(zip(load[one].tolist(), load.sum(axis=0).tolist(), range(folds), strict=True))
        for member, size in zip(pure[where], share[first[pure[where]]].tolist(), strict=True):
            held, total, fold = heap[0]
            heapq.heapreplace(heap, (held + size, total, fold))
            fold_of[member] = fold
        for held, _, fold in heap:
            load[one, fold] = held
    return fold_of[groups]


def _time_blocks(recordings: Array, shares: Array, folds: int) -> Array:
    """Consecutive blocks of about equal speech, of whole recordings if none dominates."""
    units = pd.factorize(recordings)[0]
    if np.bincount(units, shares).max() > 0.6:
        units = np.arange(len(shares))
    sizes = np.bincount(units, shares)
    middles = np.cumsum(sizes) - sizes / 2
    return np.unique((middles * folds).astype(int), return_inverse=True)[1][units]
