"""The table of training examples, and which of its rows each stage may train on.

A session is one example: a stretch of a recording's speech, of about 30 s at most.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from spoken_lid.audio import AUGMENTATIONS, Speech, augment
from spoken_lid.core.arrays import Array
from spoken_lid.core.cache import read_record

if TYPE_CHECKING:
    import pandas as pd

BATCH_SECONDS = 300.0
_COLUMNS = {
    "keys": "key",
    "files": "file",
    "recordings": "row",
    "paths": "path",
    "channels": "channel",
    "copies": "copy",
    "speakers": "speaker",
    "genders": "gender",
    "splits": "split",
    "folds": "fold",
    "seconds": "speech_seconds",
}


def copy_seed(key: str) -> int:
    """The seed that makes the augmented copy with this key."""
    return int(key[:8], 16)


@dataclass(frozen=True)
class SessionTable:
    """Stretches of speech with their labels. Every array has one entry per session."""

    classes: list[str]
    """Class names: a dialect where there is one, else the language."""
    class_targets: list[str]
    """For each class, the target that it is reported as: usually its language."""
    keys: Array
    """Digests that identify each session's samples."""
    files: Array
    """Files of cached speech. A copy of one of the `AUGMENTATIONS` has its original's."""
    recordings: Array
    """Row of the manifest."""
    paths: Array
    channels: Array
    copies: Array
    """The kind of augmented copy, or "" for an original."""
    labels: Array
    """Index into ``classes``; -1 if the class is not among them."""
    targets: Array
    """Index into ``target_names``; -1 if out of set."""
    speakers: Array
    genders: Array
    """Either "female", "male" or ""."""
    splits: Array
    """Either "train", "dev", "calibration" or "test"."""
    folds: Array
    """Speaker-disjoint cross-fitting folds, from 0; -1 in the test split."""
    seconds: Array
    collections: Array | None = None
    """Where each session was collected, if the effect of that is to be taken out."""

    @classmethod
    def from_table(cls, table: "pd.DataFrame") -> "SessionTable":
        """From the pipeline's table of sessions."""
        classes, class_targets = table.attrs["classes"], table.attrs["class_targets"]

        def indices(column: str, names: list[str]) -> Array:
            numbers = {name: number for number, name in enumerate(names)}
            return np.array([numbers.get(name, -1) for name in table[column]], int)

        return cls(
            classes,
            class_targets,
            labels=indices("label", classes),
            targets=indices("truth", sorted(set(class_targets))),
            collections=table["collection"].to_numpy() if "collection" in table else None,
            **{field: table[column].to_numpy() for field, column in _COLUMNS.items()},
        )

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: slice | Array) -> "SessionTable":
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        kept: dict[str, Any] = {k: v[rows] for k, v in columns.items() if isinstance(v, np.ndarray)}
        return replace(self, **kept)

    @property
    def target_names(self) -> list[str]:
        return sorted(set(self.class_targets))

    def speaker_numbers(self) -> Array:
        """(sessions,) a number for each speaker of each class, or recording if none is named."""
        voices = np.where(self.speakers == "", self.paths, self.speakers)
        numbers = np.unique(voices.astype(str), return_inverse=True)[1]
        return np.unique(numbers * len(self.classes) + self.labels, return_inverse=True)[1]

    def speech(self) -> Iterator[Speech]:
        """Each session's audio, read as it is needed."""
        for row, copy in enumerate(self.copies):
            speech = Speech.from_record(read_record(self.files[row]))
            if copy in AUGMENTATIONS:
                speech = augment(speech, copy, seed=copy_seed(self.keys[row]))
            yield replace(speech, origin=(self.paths[row], int(self.channels[row])))

    def batches(self, seconds: float = BATCH_SECONDS) -> list["SessionTable"]:
        """Consecutive parts of about this much speech each, to hand to `map_jobs`."""
        return [self[rows] for rows in self.batch_rows(seconds)]

    def batch_rows(self, seconds: float) -> list[Array]:
        """The indices of each of the `batches`."""
        part = (np.cumsum(self.seconds) - self.seconds) // seconds
        parts = np.split(np.arange(len(self)), np.flatnonzero(np.diff(part)) + 1)
        return [rows for rows in parts if len(rows)]

    def sample(self, seconds: float, seed: int) -> "SessionTable":
        """A seeded choice of sessions with at most about this much speech, in their order."""
        order = np.random.default_rng(seed).permutation(len(self))
        before = np.cumsum(self.seconds[order]) - self.seconds[order]
        return self[np.sort(order[before < seconds])]

    def identity(self) -> list[object]:
        """Everything about these sessions that a fitted model can depend on, for cache keys."""
        text = (self.keys, self.speakers, self.genders, self.splits)
        numbers = [self.labels, self.targets, self.folds]
        return [self.classes, self.class_targets, *numbers, *("\n".join(x) for x in text)]

    @property
    def train_rows(self) -> Array:
        """Mask of the sessions that fit front ends, vectorizers and output codes."""
        return (self.splits == "train") & (self.labels >= 0)

    @property
    def detector_rows(self) -> Array:
        """Mask of the sessions that fit the detectors: the development set, if there is one."""
        dev = (self.splits == "dev") & (self.labels >= 0)
        return dev if dev.any() else self.train_rows

    @property
    def calibration_rows(self) -> Array:
        """Mask of the sessions that fit the fusion.

        They are the calibration split, or else the development set, or else the train split.
        """
        calibration = (self.splits == "calibration") & (self.targets >= 0)
        return calibration if calibration.any() else self.detector_rows

    @property
    def scorer_rows(self) -> Array:
        """Mask of the sessions that fit a scorer that has no detectors.

        They are the train split, and the development set unless the fusion needs it.
        """
        return self.train_rows | (self.detector_rows & ~self.calibration_rows)
