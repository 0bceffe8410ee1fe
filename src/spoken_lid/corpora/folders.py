"""A folder per language, perhaps with split folders above or below and speakers inside."""

import logging
from pathlib import Path

import pandas as pd

from spoken_lid.audio import AUDIO_SUFFIXES
from spoken_lid.corpora.manifest import GENDER_NAMES, SPLIT_NAMES, build_manifest, some_of
from spoken_lid.corpora.paths import walk
from spoken_lid.errors import CorpusError
from spoken_lid.parameters.corpus import CorpusSettings

logger = logging.getLogger(__name__)

_CONTAINERS = {"audio", "clips", "data", "files", "flac", "mp3", "recordings", "wav", "wavs"}
# These are language codes too (Turkish, Carolinian, Tondi Songway Kiini, Trinitario, Vehes).
_SPLITS_OR_LANGUAGES = {"tr", "cal", "tst", "trn", "val"}


def audio_under(folder: Path) -> list[Path]:
    return [path for path in walk(folder) if path.suffix.lower() in AUDIO_SUFFIXES]


def read(path: Path, settings: CorpusSettings) -> pd.DataFrame:
    files = audio_under(path)
    folders = {file.parent: file.parent.relative_to(path).parts for file in files}
    names = {name.lower() for parts in folders.values() for name in parts}
    has_splits = bool(names & (SPLIT_NAMES.keys() - _SPLITS_OR_LANGUAGES))
    labels = {folder: _labels(parts, has_splits, settings) for folder, parts in folders.items()}
    loose = [file.name for file in files if "language" not in labels[file.parent]]
    if len(loose) == len(files):
        found = "audio files, but not in a folder per language" if files else "no audio files"
        raise CorpusError(
            f"{path} holds {found}; make a folder for each language, "
            "or name a manifest with the columns path and language"
        )
    if loose:
        logger.warning("Left out, as they are in no language's folder: %s", some_of(loose))
    rows: list[dict[str, object]] = [{"path": str(file), **labels[file.parent]} for file in files]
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
