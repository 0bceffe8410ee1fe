"""The NIST Language Recognition Evaluations of 1996, 2003 and 2005, and their result files."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from spoken_lid.core.files import AnyPath
from spoken_lid.corpora.layouts.callfriend import LANGUAGES, dialect_of
from spoken_lid.corpora.manifest import NOMINAL_DURATIONS, Row, build_manifest
from spoken_lid.corpora.paths import Tree, absolute
from spoken_lid.errors import CorpusError
from spoken_lid.formats.text import read_lines

INDIAN_ENGLISH = "Indian English"
KEYS = {"lre96": r"seg_lang\.ndx", "lre03": r"lid03_key\.v\d", "lre05": r"lid05e_key.*\.txt"}
"""The name of each evaluation's key."""

_TWELVE_TARGETS = "|".join(LANGUAGES.values())
_SEVEN_TARGETS = "English|Hindi|Japanese|Korean|Mandarin|Spanish|Tamil"
_SOURCES = {
    "cf": "callfriend",
    "cfrnd": "callfriend",
    "chome": "callhome",
    "swb1": "switchboard",
    "swbcell": "switchboard",
}


def read_lre96(folder: AnyPath) -> pd.DataFrame:
    """lid96e1 as the test set "lre96", and lid96d1 as train rows."""
    tree = Tree.at(folder)
    rows: list[Row] = []
    for key in _keys(tree, "lre96", "seg_lang.ndx"):
        audio = _by_stem(file for file in tree.audio if file.parent == key.parent)
        is_test = not _is_under(key, "lid96d1")
        for segment, label, *_ in _records(key, 2):
            language = label.partition(".")[0].capitalize()
            row = _segment(audio, key.parent, segment, language)
            row["dialect"] = dialect_of(language, (label,))
            row["source"] = "callfriend"
            if is_test:
                row |= _trial("lre96", _TWELVE_TARGETS, key.parent.name, key)
            rows.append(row)
    return build_manifest(rows)


def read_lre03(folder: AnyPath) -> pd.DataFrame:
    """lid03e1 as the test set "lre03", Russian included."""
    root = absolute(folder)
    tree = Tree.at(root.parents[1] if root.name.lower() == "lid03e1" and _no_key(root) else root)
    key = _keys(tree, "lre03", "LID03_KEY.v3")[-1]
    audio = _by_stem(file for file in tree.audio if not _is_under(file, "lid05e1", "lid05d1"))
    return build_manifest(
        _segment(audio, tree.root / "data/lid03e1/test" / duration, segment, language)
        | _side(call, side, source, sex)
        | _trial("lre03", _TWELVE_TARGETS, duration, key)
        for segment, language, call, side, duration, _, sex, _, source, *_ in _records(key, 9)
    )


def read_lre05(folder: AnyPath) -> pd.DataFrame:
    """lid05e1 as the test set "lre05", and lid05d1's Indian English as train rows."""
    tree = Tree.at(folder)
    key = _keys(tree, "lre05", "lid05e_key_v2.txt")[-1]
    audio = _by_stem(file for file in tree.audio if not _is_under(file, "lid05d1", "lid03e1"))
    rows: list[Row] = []
    for segment, language, dialect, call, side, _, duration, source, sex, *_ in _records(key, 9):
        row = _segment(audio, key.parent / "test" / duration, segment, language)
        row |= _side(call, side, source, sex) | _trial("lre05", _SEVEN_TARGETS, duration, key)
        row["dialect"] = dialect_of(language.capitalize(), (dialect,))
        is_indian = "india" in dialect.lower() or call.lower().startswith("ie")
        if row["language"] == "English" and is_indian:
            row["dialect"] = INDIAN_ENGLISH
        rows.append(row)
    files = {str(file).lower(): str(file) for file in tree.audio}
    for key in (key for key in tree.named(r"key\.txt") if _is_under(key, "lid05d1")):
        for name, _, call, side, *_ in _records(key, 4):
            path = str(key.parent / name)
            labels = {"language": "English", "dialect": INDIAN_ENGLISH}
            rows.append({"path": files.get(path.lower(), path), **labels})
            rows[-1] |= _side(call, side, "ohsu", "")
    return build_manifest(rows)


def format_nist_results(trials: pd.DataFrame, llrs: pd.DataFrame) -> str:
    """A line for each trial and target: target, duration, segment, T or F, and the score.

    ``llrs`` has a row of detection log-likelihood ratios for each row of ``trials``, and a column
    for each language. A NaN, or a language outside the trial's ``targets``, gets no line.
    """
    lines = []
    described = trials[["path", "duration", "targets"]].to_numpy().tolist()
    for (path, duration, targets), scores in zip(described, llrs.to_numpy(float), strict=True):
        for language, llr in zip(llrs.columns, scores.tolist(), strict=True):
            if not math.isnan(llr) and (not targets or language in targets.split("|")):
                words = (language, duration or "NA", Path(path).stem, "T" if llr > 0 else "F")
                lines.append(f"{' '.join('_'.join(word.split()) for word in words)} {llr:.6g}\n")
    return "".join(lines)


def _keys(tree: Tree, name: str, example: str) -> list[Path]:
    if not (keys := tree.named(KEYS[name])):
        raise CorpusError(f"{tree.root} holds no {example}; name the disc's top folder as {name}")
    return keys


def _no_key(folder: Path) -> bool:
    return not Tree.at(folder).named(KEYS["lre03"]) and folder.parent.name.lower() == "data"


def _records(key: Path, width: int) -> Iterator[list[str]]:
    for line, text in read_lines(key):
        if len(fields := text.split()) < width:
            raise CorpusError(f"{key}, line {line}: expected {width} fields, not {len(fields)}")
        yield fields


def _is_under(path: Path, *folders: str) -> bool:
    return any(name.lower() in folders for name in path.parts)


def _by_stem(files: Iterable[Path]) -> dict[str, Path]:
    return {file.stem.lower(): file for file in files}


def _segment(audio: dict[str, Path], expected_in: Path, segment: str, language: str) -> Row:
    """A segment without audio gets the path that it should have, for the checks to report."""
    name = segment.lower().removesuffix(".sph")
    path = audio.get(name) or expected_in / f"{name}.sph"
    return {"path": str(path), "language": language.capitalize()}


def _side(call: str, side: str, source: str, sex: str) -> Row:
    """The side of the call names the speaker. It is not a channel, as the segments are mono."""
    return {
        "recording": call.lower(),
        "speaker": f"{call.lower()}_{side[0].upper()}",
        "gender": sex,
        "source": _SOURCES.get(source.lower(), source.lower()),
    }


def _trial(test_set: str, targets: str, duration: str, key: Path) -> Row:
    if (nominal := duration.lstrip("0")) not in NOMINAL_DURATIONS:
        raise CorpusError(f"{key}: the duration should be 30, 10 or 3, not {duration!r}")
    return {"split": "test", "test_set": test_set, "targets": targets, "duration": nominal}
