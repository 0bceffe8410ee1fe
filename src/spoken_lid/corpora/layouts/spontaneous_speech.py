"""Common Voice Spontaneous Speech: for each locale, ``audios/`` and one table of all splits."""

from pathlib import Path

import pandas as pd

from spoken_lid.corpora.layouts.common_voice import clip_rows, list_clips
from spoken_lid.corpora.layouts.manifest_file import parse_splits
from spoken_lid.corpora.listing import Listing, Request
from spoken_lid.formats.tables import read_table

_PREFIX = "ss-corpus-"
_TABLE = rf"{_PREFIX}[a-z]{{2,3}}(-[a-z0-9]+)*\.tsv"


def matches(request: Request) -> bool:
    return bool(request.tree.named(_TABLE))


def read(request: Request) -> Listing:
    return list_clips(request, [_read_clips(path) for path in request.tree.named(_TABLE)])


def _read_clips(path: Path) -> pd.DataFrame:
    """The table names its language in words, so the locale comes from the file's name."""
    table = read_table(path, required=("client_id", "audio_file"), quoted=False)
    # Clips have no split until they are transcribed, and training needs no transcript.
    splits = table.get("split", pd.Series("", table.index))
    return clip_rows(table, path.parent / "audios", table["audio_file"]).assign(
        language=path.stem[len(_PREFIX) :],
        split=parse_splits(splits.mask(splits.str.lower() == "unassigned", "")),
    )
