"""Mozilla Common Voice: a folder for each locale, with ``clips/`` and a table for each split."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from spoken_lid.corpora.layouts.manifest_file import own_rows
from spoken_lid.corpora.listing import Listing, Request
from spoken_lid.corpora.manifest import build_manifest
from spoken_lid.corpora.paths import Tree, first_line
from spoken_lid.formats.tables import read_table
from spoken_lid.formats.text import escape_name


def matches(request: Request) -> bool:
    return bool(_tables(request.tree))


def read(request: Request) -> Listing:
    locales: dict[Path, dict[str, Path]] = defaultdict(dict)
    for path in _tables(request.tree):
        locales[path.parent][path.stem.lower()] = path
    return list_clips(request, [x for tables in locales.values() for x in _read_locale(tables)])


def list_clips(request: Request, parts: list[pd.DataFrame]) -> Listing:
    # The splits are drawn per locale, so someone who reads in two languages may be in both.
    manifest = request.without_leaks(build_manifest(pd.concat(parts)))
    if request.labelled or not request.tree.is_file:
        return Listing(manifest)
    rows = partial(own_rows, request.tree.root, ("client_id",), quoted=False)
    return Listing(manifest, "text", rows, path_column=None)


def _tables(tree: Tree) -> list[Path]:
    tables = tree.named(r".+\.tsv" if tree.is_file else r"(train|dev|test|validated)\.tsv")
    headers = {
        path: set(first_line(path).translate(None, b'\xef\xbb\xbf"').split()) for path in tables
    }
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
    locale = table.get("locale", pd.Series("", table.index)).replace(
        "", escape_name(path.parent.name)
    )
    return clip_rows(table, path.parent / "clips", names).assign(language=locale)


def clip_rows(table: pd.DataFrame, folder: Path, names: pd.Series) -> pd.DataFrame:
    paths = f"{escape_name(folder)}/" + names
    return table.filter(["gender"]).assign(path=paths, speaker=table["client_id"])
