"""A manifest in CSV, TSV or Parquet."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from spoken_lid.corpora.columns import ALIASES
from spoken_lid.corpora.manifest import NOMINAL_DURATIONS, SPLIT_NAMES, build_manifest, translate
from spoken_lid.corpora.paths import Tree, locate
from spoken_lid.errors import CorpusError
from spoken_lid.formats.labels import is_label_file
from spoken_lid.formats.tables import MissingColumnError, parse_numbers, read_table, refuse
from spoken_lid.parameters.corpus import CorpusSettings

_USUAL_NAMES = r"(manifest|metadata|corpus|labels|train|dev|calibration|test)\.(csv|tsv|parquet)"
_REQUIRED = ("path", "language")
_CHANNEL_NAMES = {
    "a": "0",
    "b": "1",
    "l": "0",
    "r": "1",
    "left": "0",
    "right": "1",
    "mix": "",
    "mono": "",
}
_NO_NUMBER = dict.fromkeys(
    ("na", "n/a", "nan", "null", "none", "-"), ""
)  # as R and others write it
# Columns that later steps add to a manifest, and that a user's own must not be taken for.
_OURS = re.compile(r"label|truth|fold|speech_seconds|out_of_set|score:.*")
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")


def matches(tree: Tree, settings: CorpusSettings) -> bool:
    return tree.is_file or bool(_manifests_in(tree))


def read(tree: Tree, settings: CorpusSettings) -> pd.DataFrame:
    if tree.is_file and tree.audio:
        raise CorpusError(f"{tree.root} is one recording; name a manifest or a folder of languages")
    if tree.is_file:
        return build_manifest(_read_rows(tree.root, "train"))
    parts = [_read_rows(path, tree.split_of(path)) for path in _manifests_in(tree)]
    return build_manifest(pd.concat(parts))


def _manifests_in(tree: Tree) -> list[Path]:
    """The tables at the top of a folder that have a manifest's usual name and its columns."""
    found = []
    for path in tree.named(_USUAL_NAMES):
        if path.parent == tree.root:
            with suppress(MissingColumnError):
                read_table(path, required=_REQUIRED, aliases=ALIASES)
                found.append(path)
    return found


def _read_rows(path: Path, split: str) -> pd.DataFrame:
    table = read_table(path, required=_REQUIRED, aliases=ALIASES)
    table = table.rename(columns=lambda name: f"stated_{name}" if _OURS.fullmatch(name) else name)
    for name in _REQUIRED:
        refuse(table[name], table[name] == "", "is empty; fill it in or delete the row")
    refuse(table["path"], table["path"].str.contains(r"\|$|\x00"), "is a command, not a file")
    refuse(table["path"], table["path"].str.contains("://"), "is an address; download the file")
    files = {typed: locate(typed, [path.parent]) for typed in table["path"].unique()}
    table["path"] = table["path"].map(files)
    if "phones" in table:
        table["phones"] = [
            locate(cell, [path.parent]) if is_label_file(cell) else cell for cell in table["phones"]
        ]
    return parse_columns(table, split)


def parse_columns(table: pd.DataFrame, split: str) -> pd.DataFrame:
    """Parse the typed split, channel and times of a table; ``split`` fills in for a blank one."""
    table = table.assign(split=parse_splits(table["split"], split) if "split" in table else split)
    if "channel" in table:
        table["channel"] = _parse_channels(table["channel"])
    return _with_times(table)


def parse_splits(column: pd.Series, default: str = "train") -> pd.Series:
    splits = translate(column, {"": default, **SPLIT_NAMES})
    refuse(column, splits.isna(), "is unknown; write train, dev, calibration or test")
    return splits


def _parse_channels(column: pd.Series) -> pd.Series:
    channels = parse_numbers(column.str.lower().replace(_CHANNEL_NAMES | _NO_NUMBER)).fillna(-1)
    refuse(column, ~channels.isin(range(-1, 1024)), "is not a channel; write 0, 1, ... or A, B")
    return channels


def _parse_seconds(column: pd.Series) -> pd.Series:
    """Seconds, typed as a number or as [hours:]minutes:seconds."""

    def from_clock(cell: str) -> str:
        if not (clock := _CLOCK.fullmatch(cell)):
            return _NO_NUMBER.get(cell.lower(), cell)
        minutes = 60 * int(clock[1] or 0) + int(clock[2])
        return f"{60 * minutes + float(clock[3].replace(',', '.')):.6f}"

    seconds = parse_numbers(column.map(from_clock))
    refuse(column, (seconds < 0) | np.isinf(seconds), "is not a time in the recording")
    return seconds


def nominal_durations(column: pd.Series) -> pd.Series | None:
    """Durations such as "30" or "3 s" without their unit; None if they are measured ones."""
    typed = column.str.replace(r"([.,]0+)? ?s?$", "", regex=True)
    return typed if typed.isin(["", *NOMINAL_DURATIONS]).all() else None


def _with_times(table: pd.DataFrame) -> pd.DataFrame:
    """Parse ``start`` and ``end``, and tell a nominal ``duration`` from a measured one."""
    times = {name: _parse_seconds(table[name]) for name in ("start", "end") if name in table}
    if "duration" in table and "start" in times and "end" not in times:
        times["end"] = times["start"] + _parse_seconds(table["duration"])
    if "end" in times:
        start = times["start"].fillna(0) if "start" in times else 0
        typed = table["end" if "end" in table else "duration"]
        refuse(typed, times["end"] <= start, "does not come after the start")
    if "duration" in table:
        if (nominal := nominal_durations(table["duration"])) is not None:
            table = table.assign(duration=nominal)
        else:
            table = table.assign(stated_duration=table["duration"], duration="")
    return table.assign(**times)
