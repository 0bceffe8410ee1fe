"""What ELAN and Praat annotations share: a tier whose labels are languages."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from spoken_lid.corpora.listing import Listing, Request
from spoken_lid.corpora.manifest import Row, build_manifest, label_key, some_of
from spoken_lid.corpora.paths import NOT_A_SPLIT, Tree, split_in_name
from spoken_lid.errors import CorpusError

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

    def matches(self, request: Request) -> bool:
        """Annotations without a language tier are transcripts, if the audio is in subfolders."""
        tree, files = request.tree, self._files(request.tree)
        if not files or tree.is_file or request.settings.tier:
            return bool(files)
        if not request.labelled and len(files) < len(tree.audio):
            return False
        if request.labelled and all(file.parent == tree.root for file in tree.audio):
            return True
        return any(map(self._has_language_tier, files[:: len(files) // _FILES_TO_SNIFF + 1]))

    def read(self, request: Request) -> Listing:
        tree, settings = request.tree, request.settings
        audio = defaultdict(list)
        for file in (tree.siblings() if tree.is_file else tree).audio:
            audio[label_key(file.stem)].append(file)
        rows: list[Row] = []
        without, names = [], set()
        splits = _splits(tree, {file.parent for file in self._files(tree)})
        for file in self._files(tree):
            annotation = self._parse(file)
            names |= {tier.name for tier in annotation.tiers}
            if not (tiers := _language_tiers(annotation.tiers, settings.tier)):
                without.append(file.name)
                continue
            path = str(_recording(file, annotation.media, audio))
            split = splits.get(file.parent, "train")
            rows += [
                {"path": path, "language": label, "speaker": tier.speaker, "split": split}
                | {"start": start, "end": end}
                for tier in tiers
                for start, end, label in tier.spans
                if label.strip() and end > max(start, 0)
            ]
        if len(without) == len(self._files(tree)):
            raise CorpusError(
                f"{tree.root} has no tier named {settings.tier or 'language'!r}; "
                f"set corpus.tier to the one that holds languages: {some_of(sorted(names), 12)}"
            )
        if without:
            logger.warning("Left out, as they have no language tier: %s", some_of(without))
        return Listing(build_manifest(rows).sort_values(["path", "start"], ignore_index=True))

    def _files(self, tree: Tree) -> list[Path]:
        """Those that ``identify --timeline-dir`` left in a folder are not annotations of it."""
        files = [file for file in tree.files if file.suffix.lower() in self.parsers]
        return [file for file in files if tree.is_file or not file.stem.endswith(".timeline")]

    def _has_language_tier(self, file: Path) -> bool:
        try:
            return bool(_language_tiers(self._parse(file).tiers, None))
        except CorpusError:  # it stops the reading only if the others are language annotations
            return False

    def _parse(self, file: Path) -> Annotation:
        return self.parsers[file.suffix.lower()](file)


def _splits(tree: Tree, folders: set[Path]) -> dict[Path, str]:
    """Each folder's split. Beside Ana's folder, and with no train folder, Dev's is a person's."""
    if tree.is_file:
        return {}
    names = {folder: str(folder.relative_to(tree.root)) for folder in folders - {tree.root}}
    splits = {folder: split_in_name(name, "") for folder, name in names.items()}
    if "" in splits.values() and "train" not in splits.values():
        if people := sorted(f for f in splits if f.name.istitle() and split_in_name(f.name, "")):
            logger.warning(NOT_A_SPLIT, some_of(people))
        splits |= dict.fromkeys(people, "")
    return {folder: split for folder, split in splits.items() if split}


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
