"""Scores joined to their key, the file that says which language each recording is in."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from spoken_lid.audio import AUDIO_SUFFIXES
from spoken_lid.core.files import AnyPath
from spoken_lid.corpora import read_corpus
from spoken_lid.corpora.columns import ALIASES, names_of
from spoken_lid.corpora.layouts.manifest_file import parse_splits
from spoken_lid.corpora.layouts.times import nominal_durations
from spoken_lid.corpora.manifest import COLUMNS, build_manifest, class_labels, label_key, some_of
from spoken_lid.errors import CorpusError
from spoken_lid.formats.tables import is_binary_table, parse_numbers, read_table, refuse
from spoken_lid.formats.text import read_lines
from spoken_lid.reporting.score_files import ID_ALIASES, ID_NAMES, STRETCH, as_table, read_scores
from spoken_lid.reporting.trials import scored_languages, text_column

logger = logging.getLogger(__name__)

_TRUTH_NAMES = ("truth", "true_language")
_ALIASES = {**dict.fromkeys(_TRUTH_NAMES, "language"), **ALIASES, **ID_ALIASES}


def read_systems(
    scores_path: AnyPath, key_path: AnyPath, *, kind: str = "auto"
) -> dict[str, pd.DataFrame]:
    """Trials by system, ready for `results_table`. No audio is opened.

    ``kind`` says what the scores are: "log-likelihood", "llr", "probability", or "auto".
    """
    key = _read_key(Path(key_path))
    labels = set(key.filter(["truth", "language", "dialect"]).to_numpy().ravel())
    systems = read_scores(scores_path, set(map(label_key, labels)), kind=kind)
    return {name: _join(scores, key, Path(key_path)) for name, scores in systems.items()}


def _read_key(path: Path) -> pd.DataFrame:
    if path.is_dir():
        return read_corpus(path)
    lines = {} if is_binary_table(path) else dict(read_lines(path))
    words = re.split(r"[\s,;|\"*]+", " ".join(islice(lines.values(), 50)).lower())
    if lines and set(words).isdisjoint((*_TRUTH_NAMES, *names_of("language"))):
        rows = {n: line.split("\t" if "\t" in line else None, 1) for n, line in lines.items()}
        if short := [number for number, fields in rows.items() if len(fields) < 2]:
            raise CorpusError(
                f"{path}, line {short[0]}: expected a recording and its language with white "
                "space between them, or a header row that names path and language"
            )
        table = as_table(path, rows, ["path", "language"])
    else:
        table = read_table(path, required=["path", "language"], aliases=_ALIASES)
    if table.empty:
        raise CorpusError(f"{path} lists no recordings")
    for name in ("path", "language"):
        refuse(table[name], table[name] == "", "is empty; fill it in or delete the row")
        refuse(table[name], table[name].str.contains("\0"), "holds a NUL; the file is damaged")
    if "split" in table:
        table["split"] = parse_splits(table["split"])
    return table[[name for name in table if name in (*COLUMNS, *ID_NAMES, "truth")]]


def _as_manifest(table: pd.DataFrame, stretch: list[str]) -> pd.DataFrame:
    """A manifest whose paths need not be files, with just those of `STRETCH` that are named."""
    numbers = {
        name: parse_numbers(table[name].astype(str).fillna("")) for name in stretch if name in table
    }
    return build_manifest(table.drop(columns=list(STRETCH), errors="ignore").assign(**numbers))


def _nominal(durations: pd.Series) -> pd.Series:
    """Measured durations are left blank."""
    typed = nominal_durations(durations)
    return durations.str[:0] if typed is None else typed


def _join(scores: pd.DataFrame, key: pd.DataFrame, key_path: Path) -> pd.DataFrame:
    source = scores.attrs["source"]
    stretch = [name for name in STRETCH if name in scores]
    key, parts = (_as_manifest(table, stretch) for table in (key, scores[["path", *stretch]]))
    wanted = key["split"] == "test"
    if not wanted.any():
        wanted = ~wanted

    candidates = _spellings(scores["path"].tolist(), Path(source).parent, key, key_path.parent)
    best = -1
    for scored_names, key_names in candidates:
        if (count := sum(map(set(key_names).__contains__, scored_names))) > best:
            best = count
            ours = pd.Index(_with_stretch(scored_names, parts[stretch]))
            theirs = pd.Index(_with_stretch(key_names, key[stretch]))
        if best == len(scores):
            break

    refuse(scores["path"], ours.duplicated(), "is scored twice; keep one row for each recording")
    if len(twice := key["path"][theirs.duplicated(keep=False) & wanted]):
        raise CorpusError(
            f"{key_path} has several rows that match one score: {some_of(twice)}; keep one, or "
            "tell them apart in both files by full path, channel, start or end"
        )
    if (strangers := ~ours.isin(theirs)).any():
        refuse(
            scores["path"],
            strangers,
            f"is not in {key_path} ({strangers.sum()} of {len(ours)} are not; the key has names "
            f"like {key['path'].iloc[0]!r}); name the recordings alike in both files",
        )
    trials, position = key[wanted].reset_index(drop=True), ours.get_indexer(theirs[wanted])
    if len(missing := trials["path"][position < 0]):
        raise CorpusError(
            f"{source} has no scores for {len(missing)} of the {len(trials)} test recordings in "
            f"{key_path}: {some_of(missing)}; score them, or take them out of the key"
        )
    found = scores.drop(columns=["path", *stretch]).iloc[position].reset_index(drop=True)
    durations = _nominal(trials["duration"])
    found["duration"] = durations.mask(durations == "", _nominal(text_column(found, "duration")))
    trials = pd.concat([trials.drop(columns=found.columns, errors="ignore"), found], axis=1)
    return _with_truth(trials, source, key_path)


def _spellings(
    scored: list[str], folder: Path, key: pd.DataFrame, key_folder: Path
) -> Iterator[tuple[list[str], list[str]]]:
    """Ways to write both files' names alike, the most exact first."""
    columns = [key[name].tolist() for name in ID_NAMES if name in key]
    for names in columns:
        yield scored, names
    ours, *columns = ([name.replace("\\", "/") for name in names] for names in (scored, *columns))

    def within(base: Path) -> Callable[[str], str]:
        return lambda name: os.path.realpath(base / name)

    paths = list(map(within(key_folder), columns[0]))
    for base in dict.fromkeys([Path(), folder, key_folder]):
        yield list(map(within(base), ours)), paths
    for names in columns:
        # A corpus that was moved, or a bare segment name: one name is the end of the other.
        depth = min(name.count("/") for name in (*ours, *names)) + 1
        yield [_tail(name, depth) for name in ours], [_tail(name, depth) for name in names]


def _tail(name: str, depth: int) -> str:
    tail = label_key("/".join(name.split("/")[-depth:]))
    stem, dot, suffix = tail.rpartition(".")
    return stem if dot + suffix in AUDIO_SUFFIXES else tail


def _with_stretch(names: list[str], stretch: pd.DataFrame) -> list[str]:
    return [repr(row) for row in zip(names, *(stretch[c].tolist() for c in stretch), strict=True)]


def _with_truth(trials: pd.DataFrame, source: str, key_path: Path) -> pd.DataFrame:
    """Spell each row's label and targets as the score columns do."""
    languages = scored_languages(trials)
    known = {label_key(name): name for name in languages}

    def spelt(label: str) -> str:
        # NIST's keys write a dialect as english.am.south.
        return known.get(label_key(label)) or known.get(label_key(label.split(".")[0]), label)

    labels = [trials["truth"]] if "truth" in trials else [trials["language"], class_labels(trials)]
    truths = [column.map({label: spelt(label) for label in column.unique()}) for column in labels]
    truth = max(truths, key=lambda column: column.isin(languages).sum())
    outside = truth[~truth.isin(languages)]
    if len(outside) == len(truth):
        raise CorpusError(
            f"no language in {key_path} ({some_of(outside.unique())}) has scores in {source} "
            f"({some_of(languages)}); spell the languages alike in both files"
        )
    if len(outside):
        logger.warning(
            "%s has no scores for %s: their %d recordings count as out of set",
            *(source, some_of(outside.unique()), len(outside)),
        )
    if absent := sorted(set(languages) - set(truth.unique())):
        logger.warning("%s has no recordings of %s, which have scores", key_path, some_of(absent))
    targets = ["|".join(map(spelt, names.split("|"))) for names in trials["targets"]]
    return trials.assign(truth=truth, targets=targets)
