"""Mozilla Common Voice: a folder for each locale, with ``clips/`` and a table for each split."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from spoken_lid.corpora.manifest import build_manifest
from spoken_lid.corpora.paths import Tree, first_line
from spoken_lid.corpora.splits import drop_leaks
from spoken_lid.formats.tables import read_table
from spoken_lid.parameters.corpus import CorpusSettings


def matches(tree: Tree, settings: CorpusSettings) -> bool:
    return bool(_tables(tree))


def read(tree: Tree, settings: CorpusSettings) -> pd.DataFrame:
    locales: dict[Path, dict[str, Path]] = defaultdict(dict)
    for path in _tables(tree):
        locales[path.parent][path.stem.lower()] = path
    parts = [part for tables in locales.values() for part in _read_locale(tables)]
    # The splits are drawn per locale, so someone who reads in two languages may be in both.
    return drop_leaks(build_manifest(pd.concat(parts)))


def _tables(tree: Tree) -> list[Path]:
    tables = tree.named(r".+\.tsv" if tree.is_file else r"(train|dev|test|validated)\.tsv")
    headers = {path: set(first_line(path).lstrip(b"\xef\xbb\xbf").split()) for path in tables}
    return [
        path
        for path, names in headers.items()
        if {b"client_id", b"path", b"sentence"} <= names and b"language" not in names
    ]


def _read_locale(tables: dict[str, Path]) -> Iterator[pd.DataFrame]:
    """The three splits; where there is no train split, every other validated clip trains."""
    splits = {name: _read_clips(path) for name, path in tables.items() if name != "validated"}
    if "validated" in tables and not len(splits.get("train", ())):
        held_out = {path for clips in splits.values() for path in clips["path"]}
        validated = _read_clips(tables["validated"])
        splits["train"] = validated[~validated["path"].isin(held_out)]
    for name, clips in splits.items():
        yield clips.assign(split=name if len(tables) > 1 or name == "test" else "train")


def _read_clips(path: Path) -> pd.DataFrame:
    table = read_table(path, required=("client_id", "path"), quoted=False)
    names = table["path"].where(
        table["path"].str.contains(".", regex=False), table["path"] + ".mp3"
    )
    locale = table.get("locale", pd.Series("", table.index)).replace("", path.parent.name)
    return pd.DataFrame(
        {
            "path": f"{path.parent / 'clips'}/" + names,
            "language": locale,
            "speaker": table["client_id"],
            "gender": table.get("gender", ""),
        }
    )
