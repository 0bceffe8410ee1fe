"""The manifest: a table with a row for each recording, into which every layout is read."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from spoken_lid.formats.text import escape_name

Row = dict[str, object]
"""Some of the columns of one recording."""

TEXT_COLUMNS = (
    "path",
    "language",
    "dialect",
    "speaker",
    "gender",
    "split",
    "test_set",
    "duration",
    "targets",
    "phones",
    "recording",
)
COLUMNS = (*TEXT_COLUMNS, "channel", "start", "end")
SPLITS = ("train", "dev", "calibration", "test")
NOMINAL_DURATIONS = ("30", "10", "3")
KNOWN_CLASSES = "known_classes"
"""In the ``attrs`` of a manifest that adds to a model: the target of each of the model's classes.

Such a manifest comes with the columns ``label`` and ``truth``.
"""

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "trn", "tr"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "devtest"), "dev"),
    **dict.fromkeys(("val", "valid", "validation"), "dev"),
    **dict.fromkeys(("calibration", "calib", "cal"), "calibration"),
    **dict.fromkeys(("test", "testing", "tst", "eval", "evaluation", "evltest"), "test"),
}
GENDER_NAMES = {
    **dict.fromkeys(("female", "f", "w", "woman", "women", "female_feminine"), "female"),
    **dict.fromkeys(("male", "m", "man", "men", "male_masculine"), "male"),
}


def build_manifest(rows: pd.DataFrame | Iterable[Row]) -> pd.DataFrame:
    """Give a reader's rows every column of a manifest, and one spelling for each label."""
    if not isinstance(rows, pd.DataFrame):
        rows = [
            {k: escape_name(v) if isinstance(v, str) else v for k, v in r.items()} for r in rows
        ]
    table = pd.DataFrame(rows).reset_index(drop=True)
    table.attrs = {}
    extras = [name for name in table.columns if name not in COLUMNS]
    table = table.reindex(columns=[*COLUMNS, *extras])
    for name in (*TEXT_COLUMNS, *extras):
        table[name] = table[name].astype(str).fillna("")
    for name in ("language", "dialect", "speaker", "test_set"):
        table[name] = _one_spelling(table[name])
    table["gender"] = translate(table["gender"], GENDER_NAMES).fillna("")
    table["split"] = table["split"].replace("", "train")
    table["recording"] = table["recording"].mask(table["recording"] == "", table["path"])
    table["channel"] = table["channel"].astype(float).fillna(-1).astype(np.int64)
    return table.astype({"start": float, "end": float})


def label_key(label: str) -> str:
    """A label for comparing: its case, spacing, Unicode form and final full stop do not count."""
    key = _tidy(unicodedata.normalize("NFKC", label)).casefold()
    return key.removesuffix(".") or key


def translate(column: pd.Series, names: Mapping[str, str]) -> pd.Series:
    """What ``names`` has for each cell's `label_key`, and NaN where it has nothing."""
    return column.map({cell: names.get(label_key(cell)) for cell in column.unique()}).astype(str)


def class_labels(manifest: pd.DataFrame) -> pd.Series:
    """Each row's training class: its dialect where it has one, else its language.

    A dialect name that another language has too, or is, becomes "language (dialect)".
    """
    language, dialect = manifest["language"], manifest["dialect"]
    pairs = manifest[["language", "dialect"]].drop_duplicates().to_numpy().tolist()
    owners = {(label_key(name), pair[0]) for pair in pairs for name in pair if name}
    uses = Counter(name for name, _ in owners)
    shared = dialect.isin([name for _, name in pairs if uses[label_key(name)] > 1])
    labels = dialect.mask(shared, language + " (" + dialect + ")")
    return labels.mask(dialect == "", language).rename("label")


def target_labels(manifest: pd.DataFrame, target: str) -> pd.Series:
    """What each row is scored as, for a ``target`` of "language" or "dialect"."""
    labels = class_labels(manifest) if target == "dialect" else manifest["language"]
    return labels.rename("truth")


def some_of(names: Iterable[object], limit: int = 5) -> str:
    """The first few names and the number of the rest, for a message."""
    listed = [escape_name(str(name)) for name in names]
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest


def _tidy(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).replace("\0", "").split())


def _one_spelling(labels: pd.Series) -> pd.Series:
    """Write labels that differ only in case or spacing as the commonest of them."""
    counts = Counter(labels.tolist())
    commonest: dict[str, str] = {}
    spellings = {
        label: commonest.setdefault(label_key(label), _tidy(label))
        for label, _ in counts.most_common()
    }
    return labels.map(spellings).astype(str)
