"""The table of corpus layouts, and the choice among them."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from spoken_lid.corpora import folders, table
from spoken_lid.corpora.paths import absolute
from spoken_lid.errors import CorpusError
from spoken_lid.files import AnyPath
from spoken_lid.parameters.corpus import CorpusSettings


class Layout(NamedTuple):
    matches: Callable[[Path], bool]
    read: Callable[[Path, CorpusSettings], pd.DataFrame]


LAYOUTS = {
    "manifest": Layout(Path.is_file, table.read),
    "folder per language": Layout(Path.is_dir, folders.read),
}
"""Tried in order; the last two take any file and any folder."""


def read_corpus(path: AnyPath, settings: CorpusSettings | None = None) -> pd.DataFrame:
    """Read a corpus in any known layout into a manifest, without opening its audio."""
    location = absolute(path)
    for name, layout in LAYOUTS.items():
        if layout.matches(location):
            manifest = layout.read(location, settings or CorpusSettings())
            if manifest.empty:
                raise CorpusError(f"{path}, read as a {name}, lists no labelled recordings")
            return manifest
    raise CorpusError(f"there is no corpus at {location}; name a manifest or a folder")
