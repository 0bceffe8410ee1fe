"""What ELAN and Praat annotations share: a tier whose labels are languages."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from spoken_lid.corpora.manifest import Row, build_manifest, label_key, some_of
from spoken_lid.corpora.paths import Tree
from spoken_lid.errors import CorpusError
from spoken_lid.parameters.corpus import CorpusSettings

logger = logging.getLogger(__name__)

_LANGUAGE_TIER = re.compile(r"(?<![a-z])(lang(uages?)?|lg|lid)(?![a-z])")
_FILES_TO_SNIFF = 50


class Tier(NamedTuple):
    name: str
    speaker: str
    spans: list[tuple[float, float, str]]
    """Start and end in seconds of the audio, and the label."""


@dataclass(frozen=True)
class Annotation:
    tiers: list[Tier]
    media: list[Path] = field(default_factory=list)
    """Where the file says that its recording is, best first."""


@dataclass(frozen=True)
class TierLayout:
    """Annotation files of any of several formats, each with its parser, by suffix."""

    parsers: dict[str, Callable[[Path], Annotation]]

    def matches(self, tree: Tree, settings: CorpusSettings) -> bool:
        """Mere transcripts beside audio that is sorted into folders do not make this layout."""
        files = self._files(tree)
        if not files or settings.tier or all(file.parent == tree.root for file in tree.audio):
            return bool(files)
        sample = files[:: len(files) // _FILES_TO_SNIFF + 1]
        return any(_language_tiers(self._parse(file).tiers, None) for file in sample)

    def read(self, tree: Tree, settings: CorpusSettings) -> pd.DataFrame:
        audio = defaultdict(list)
        for file in (tree.siblings() if tree.is_file else tree).audio:
            audio[label_key(file.stem)].append(file)
        rows: list[Row] = []
        without, names = [], set()
        for file in self._files(tree):
            annotation = self._parse(file)
            names |= {tier.name for tier in annotation.tiers}
            if not (tiers := _language_tiers(annotation.tiers, settings.tier)):
                without.append(file.name)
                continue
            path = str(_recording(file, annotation.media, audio))
            split = "train" if tree.is_file else tree.split_of(file.parent)
            rows += [
                {"path": path, "language": label, "speaker": tier.speaker, "split": split}
                | {"start": start, "end": end}
                for tier in tiers
                for start, end, label in tier.spans
                if label.strip() and end > start
            ]
        if len(without) == len(self._files(tree)):
            raise CorpusError(
                f"{tree.root} has no tier named {settings.tier or 'language'!r}; "
                f"set corpus.tier to the one that holds languages: {some_of(sorted(names), 12)}"
            )
        if without:
            logger.warning("Left out, as they have no language tier: %s", some_of(without))
        return build_manifest(rows).sort_values(["path", "start"], ignore_index=True)

    def _files(self, tree: Tree) -> list[Path]:
        return [file for file in tree.files if file.suffix.lower() in self.parsers]

    def _parse(self, file: Path) -> Annotation:
        return self.parsers[file.suffix.lower()](file)


def _language_tiers(tiers: Sequence[Tier], wanted: str | None) -> list[Tier]:
    """The tiers with the wanted name. Each speaker's, by custom, ends in @ and their name."""
    if wanted is None:
        return [tier for tier in tiers if _LANGUAGE_TIER.search(tier.name.lower())]
    return [
        tier
        for tier in tiers
        if label_key(wanted) in (label_key(tier.name), label_key(tier.name.partition("@")[0]))
    ]


def _recording(file: Path, media: Sequence[Path], audio: dict[str, list[Path]]) -> Path:
    """The annotation's own link if that still holds, else the nearest audio of the same name."""
    if linked := [path for path in media if path.is_file()]:
        return linked[0]
    for stem in (*(path.stem for path in media), file.stem):
        named = audio.get(label_key(stem), [])
        nearest = [path for path in named if path.parent == file.parent] or named
        if len({path.parent for path in nearest}) > 1:
            raise CorpusError(f"{file} may describe {some_of(nearest)}; put it beside its audio")
        if nearest:
            return min(nearest, key=lambda path: path.suffix.lower() != ".wav")
    return media[0] if media else file.with_suffix(".wav")  # for the checks to report
