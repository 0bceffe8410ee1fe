"""FLEURS: for each configuration, a headerless table and a folder of audio for each split."""

import re
from collections.abc import Iterator
from pathlib import Path

from spoken_lid.corpora.listing import Listing, Request
from spoken_lid.corpora.manifest import Row, build_manifest
from spoken_lid.corpora.paths import Tree, first_line
from spoken_lid.errors import CorpusError
from spoken_lid.formats.text import read_lines


def matches(request: Request) -> bool:
    return bool(_tables(request.tree))


def read(request: Request) -> Listing:
    tables = _tables(request.tree)
    return Listing(build_manifest(row for table in tables for row in _read_split(table)))


def _tables(tree: Tree) -> list[Path]:
    tables = tree.named(r"(train|dev|test)\.tsv")
    return [
        path for path in tables if re.match(rb"(\xef\xbb\xbf)?\d+\t\d+\.wav\t", first_line(path))
    ]


def _read_split(table: Path) -> Iterator[Row]:
    config, split = table.parent, table.stem.lower()
    places = (
        config / "audio" / split / split,
        config / "audio" / split,
        config / split,
        config.parent.parent / config.name / split,  # Lhotse keeps the tables under metadata/
    )
    folder = next((place for place in places if place.is_dir()), None)
    if folder is None:
        raise CorpusError(
            f"there is no audio for {table}; unpack {split}.tar.gz in {config / 'audio'}, "
            "or remove the table to do without that split"
        )
    for line, text in read_lines(table):
        if len(fields := text.split()) < 3:
            raise CorpusError(f"{table}, line {line}: expected FLEURS's seven fields")
        path = str(folder / fields[1])
        yield {"path": path, "language": config.name, "gender": fields[-1], "split": split}
