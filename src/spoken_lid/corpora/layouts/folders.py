"""A folder per language, perhaps with split folders above or below and speakers inside."""

import logging

import pandas as pd

from spoken_lid.corpora.manifest import GENDER_NAMES, SPLIT_NAMES, Row, build_manifest, some_of
from spoken_lid.corpora.paths import SPLIT_WORDS, Tree
from spoken_lid.errors import CorpusError
from spoken_lid.parameters.corpus import CorpusSettings

logger = logging.getLogger(__name__)

_CONTAINERS = {"audio", "clips", "data", "files", "flac", "mp3", "recordings", "wav", "wavs"}


def matches(tree: Tree, settings: CorpusSettings) -> bool:
    return not tree.is_file


def read(tree: Tree, settings: CorpusSettings) -> pd.DataFrame:
    files = tree.audio
    folders = {folder: folder.relative_to(tree.root).parts for folder in {f.parent for f in files}}
    names = {name.lower() for parts in folders.values() for name in parts}
    has_splits = bool(names & SPLIT_WORDS)
    labels = {folder: _labels(parts, has_splits, settings) for folder, parts in folders.items()}
    loose = [file.name for file in files if "language" not in labels[file.parent]]
    if not files and (archives := tree.named(r".+\.(zip|tar|tar\.gz|tgz)")):
        raise CorpusError(f"{tree.root} holds no audio files; unpack {some_of(archives, 3)} first")
    if len(loose) == len(files):
        found = "audio files, but not in a folder per language" if files else "no audio files"
        raise CorpusError(
            f"{tree.root} holds {found}; make a folder for each language, "
            "or name a manifest with the columns path and language"
        )
    if loose:
        logger.warning("Left out, as they are in no language's folder: %s", some_of(loose))
    rows: list[Row] = [{"path": str(file), **labels[file.parent]} for file in files]
    return build_manifest([row for row in rows if "language" in row])


def _labels(parts: tuple[str, ...], has_splits: bool, settings: CorpusSettings) -> dict[str, str]:
    """What the folders on the way to a recording say about it."""
    labels: dict[str, str] = {}
    for name in parts:
        word = name.strip().lower()
        if word in _CONTAINERS:
            continue
        if has_splits and word in SPLIT_NAMES and word != "tr" and "split" not in labels:
            labels["split"] = SPLIT_NAMES[word]
        elif "language" not in labels:
            labels["language"] = name
        elif word in GENDER_NAMES and len(word) > 1:
            labels["gender"] = word
        elif settings.subfolders == "dialect" and "dialect" not in labels:
            labels["dialect"] = name
        elif settings.subfolders != "ignore":
            labels.setdefault("speaker", name)
    return labels
