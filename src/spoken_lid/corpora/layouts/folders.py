"""A folder per language, perhaps with split folders above or below and speakers inside."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import pandas as pd

from spoken_lid.audio import find_audio
from spoken_lid.corpora.columns import names_of
from spoken_lid.corpora.listing import Listing, Request
from spoken_lid.corpora.manifest import GENDER_NAMES, SPLIT_NAMES, Row, build_manifest, some_of
from spoken_lid.corpora.paths import NOT_A_SPLIT, SPLIT_WORDS, Tree, first_line
from spoken_lid.errors import CorpusError
from spoken_lid.formats.text import read_text

logger = logging.getLogger(__name__)

Parts = tuple[str, ...]
"""The names of the folders on the way from the root to a recording."""

_CONTAINERS = {"audio", "clips", "data", "files", "flac", "mp3", "recordings", "wav", "wavs"}
_ARCHIVE = r".+\.(zip|tar|tar\.gz|tgz)"
_HEADERLESS = r".+\.(pcm|raw)"
_TABLE = r".+\.(csv|tsv|txt|jsonl?)"
_SPLIT_LIST = r"(.*[-_.])?(test(ing)?|dev|val(id(ation)?)?|eval|splits?)([-_].*)?"
_SPLIT_COLUMN = rf"(?i)\b({'|'.join(names_of('split'))})\b".encode()


def matches(request: Request) -> bool:
    return not request.tree.is_file


def read(request: Request) -> Listing:
    tree = request.tree
    files = tree.audio if request.labelled else _every_recording(tree)
    if not files and (archives := tree.named(_ARCHIVE)):
        raise CorpusError(f"{tree.root} holds no audio files; unpack {some_of(archives, 3)} first")
    top = (request.settings.language,) if request.settings.language else ()
    folders = {f: (*top, *_parts(f, tree.root)) for f in {file.parent for file in files}}
    splits, names = _split_folders(set(folders.values()))
    labels = {
        f: _labels(parts, splits, request.settings.subfolders) for f, parts in folders.items()
    }
    if not request.labelled:
        unreadable: list[Row] = [{"path": str(p), "fault": f} for p, f in tree.unreadable.items()]
        found: list[Row] = [{"path": str(file), **labels[file.parent]} for file in files]
        return Listing(build_manifest([*found, *unreadable]))
    loose = [file.name for file in files if "language" not in labels[file.parent]]
    if len(loose) == len(files):
        what = "audio files, but not in a folder per language" if files else "no audio files"
        raise CorpusError(
            f"{tree.root} holds {what}; make a folder for each language, "
            "or name a manifest with the columns path and language"
        )
    doubts: dict[str, Sequence[object]] = {
        "Left out, as they are in no language's folder: %s": loose,
        "Left out, as they are packed or have no header: %s": tree.named(
            f"{_ARCHIVE}|{_HEADERLESS}"
        ),
        NOT_A_SPLIT: sorted("/".join(parts) for parts in names),
    }
    for message, subjects in doubts.items():
        if subjects:
            logger.warning(message, some_of(subjects))
    rows: list[Row] = [{"path": str(file), **labels[file.parent]} for file in files]
    manifest = build_manifest([row for row in rows if "language" in row])
    _refuse_split_lists(tree, manifest)
    return Listing(manifest)


def _refuse_split_lists(tree: Tree, manifest: pd.DataFrame) -> None:
    """Stop if everything would train, though a file sets some recordings or speakers aside."""
    if (manifest["split"] != "train").any():
        return
    stems = {file.stem for file in tree.audio}  # a text with a recording's name is its transcript
    for table in (file for file in tree.named(_TABLE) if file.stem not in stems and file.is_file()):
        is_list = re.fullmatch(_SPLIT_LIST, table.stem.lower())
        if not is_list and not re.search(_SPLIT_COLUMN, first_line(table)):
            continue
        text = read_text(table, errors="replace")
        words = {*text.split(), *map(str.strip, re.split(r'[\n\t,;"/\\]', text))} - {""}
        paths = [file for file in tree.audio if file.name in words or file.stem in words]
        lists_some = len(paths) < len(tree.audio) if paths else words & set(manifest["speaker"])
        if (is_list and lists_some) or (paths and "test" in map(_split, words)):
            raise CorpusError(
                f"{table} seems to set recordings aside, but the folders would train on them; "
                "name a manifest with the columns path, language and split, or move the file away"
            )


def _every_recording(tree: Tree) -> list[Path]:
    """Those that ``identify FOLDER`` finds, whatever their suffix, outside any work folder."""
    walked = set(tree.files)
    return [file for file in find_audio(tree.root).files if file in walked]


def _parts(folder: Path, root: Path) -> Parts:
    return tuple(n for n in folder.relative_to(root).parts if n.strip().lower() not in _CONTAINERS)


def _split(name: str) -> str | None:
    word = name.strip().lower()
    return SPLIT_NAMES.get(word) if word != "tr" else None  # Turkish


def _is_plain_split(names: Iterable[str]) -> bool:
    """Whether any is a split's name that is no language's code, as "val" and "cal" are."""
    return any(name.strip().lower() in SPLIT_WORDS for name in names)


def _split_folders(folders: Collection[Parts]) -> tuple[set[Parts], set[Parts]]:
    """The folders that are splits, and those that are only named like one: Dev is also a name.

    Above the languages, the name is enough. Inside a language, a split needs a train folder beside
    it, or a namesake in most languages, or to be all that the language has in a corpus with splits.
    """
    splits: set[Parts] = set()
    if _is_plain_split(parts[0] for parts in folders if parts):
        splits = {parts[:1] for parts in folders if parts and _split(parts[0])}
    rest = [parts for parts in folders if parts and parts[:1] not in splits]
    if not _is_plain_split(name for parts in folders for name in parts):
        return splits, set()
    inside: dict[Parts, set[str | None]] = defaultdict(set)  # None for a speaker or a recording
    languages: dict[str | None, set[str]] = defaultdict(set)
    for parts in rest:
        for depth, name in enumerate([*parts[1:], ""], 1):
            inside[parts[:depth]].add(_split(name))
            languages[_split(name)].add(parts[0])
    has_train = "train" in languages or any(_split(parts[0]) == "train" for parts in splits)
    is_one_language = len(languages[None]) == 1 and not splits
    names = set()
    for parts in rest:
        for depth, name in enumerate(parts[1:], 1):
            if split := _split(name):
                beside = inside[parts[:depth]]
                is_usual = len(languages[split]) > max(len(languages[None]) / 2, 1)
                is_all = None not in beside and (has_train or is_one_language)
                if is_usual or is_all or ("train" in beside and len(beside - {None}) > 1):
                    splits.add(parts[: depth + 1])
                    break
                names.add(parts[: depth + 1])
    return splits, names


def _labels(parts: Parts, splits: Collection[Parts], subfolders: str) -> dict[str, str]:
    """What the folders on the way to a recording say about it."""
    labels: dict[str, str] = {}
    for depth, name in enumerate(parts, 1):
        word = name.strip().lower()
        if parts[:depth] in splits:
            labels["split"] = SPLIT_NAMES[word]
        elif "language" not in labels:
            labels["language"] = name
        elif word in GENDER_NAMES and len(word) > 1:
            labels["gender"] = word
        elif subfolders == "dialect" and "dialect" not in labels:
            labels["dialect"] = name
        elif subfolders != "ignore":
            labels.setdefault("speaker", name)
    return labels
