"""VoxLingua107: a folder for each language, of clips named for their video and times."""

import re

import pandas as pd

from spoken_lid.corpora.manifest import Row, build_manifest
from spoken_lid.corpora.paths import Tree
from spoken_lid.corpora.splits import drop_leaks
from spoken_lid.parameters.corpus import CorpusSettings

_CLIP = re.compile(r"(.+?)(?:__U__S\d+)?---\d+\.\d+-\d+\.\d+")


def matches(tree: Tree, settings: CorpusSettings) -> bool:
    clips = sum(bool(_CLIP.fullmatch(file.stem)) for file in tree.audio)
    return not tree.is_file and 2 * clips > len(tree.audio)


def read(tree: Tree, settings: CorpusSettings) -> pd.DataFrame:
    """The video stands in for the speaker. ``dev`` is the corpus's only test set."""
    rows: list[Row] = []
    for file in tree.audio:
        clip = _CLIP.fullmatch(file.stem)
        is_held_out = tree.split_of(file.parent) != "train"
        rows.append(
            {
                "path": str(file),
                "language": file.parent.name,
                "speaker": clip[1] if clip else "",
                "split": "test" if is_held_out else "train",
            }
        )
    return drop_leaks(build_manifest(rows))
