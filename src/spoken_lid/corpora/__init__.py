"""Each corpus layout to the one manifest; its checks, splits and folds."""

from spoken_lid.corpora.folds import assign_folds
from spoken_lid.corpora.layouts import read_corpus
from spoken_lid.corpora.manifest import (
    COLUMNS,
    SPLITS,
    build_manifest,
    class_labels,
    label_key,
    target_labels,
)
from spoken_lid.corpora.splits import carve_dev, check_speakers, merge_dev

__all__ = [
    "COLUMNS",
    "SPLITS",
    "assign_folds",
    "build_manifest",
    "carve_dev",
    "check_speakers",
    "class_labels",
    "label_key",
    "merge_dev",
    "read_corpus",
    "target_labels",
]
