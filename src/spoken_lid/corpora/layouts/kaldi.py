"""Kaldi data directories: one, or a folder of them whose names give their splits."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

from spoken_lid.corpora.layouts.pipes import Excerpt, parse_command
from spoken_lid.corpora.listing import Listing, Request
from spoken_lid.corpora.manifest import Row, build_manifest, some_of
from spoken_lid.corpora.paths import locate
from spoken_lid.errors import CorpusError
from spoken_lid.formats.text import read_lines

logger = logging.getLogger(__name__)

_SHORTEST_SECONDS = 0.1  # Kaldi drops shorter segments too


def matches(request: Request) -> bool:
    return bool(request.tree.named(r"wav\.scp"))


def read(request: Request) -> Listing:
    tree = request.tree
    found = {path.parent for path in tree.named(r"wav\.scp")}
    # Directories inside another are its pieces for parallel jobs, such as split4/1.
    outer = sorted(folder for folder in found if found.isdisjoint(folder.parents))
    folders = [
        folder for folder in outer if (folder / "utt2lang").is_file() or not request.labelled
    ]
    if not folders:
        raise CorpusError(
            f"{outer[0]} has no utt2lang; write one, or copy utt2spk if that holds the languages"
        )
    if left_out := [folder for folder in outer if folder not in folders]:
        logger.warning("Left out, as they have no utt2lang: %s", some_of(left_out))
    splits = {folder: "train" if tree.is_file else tree.split_of(folder) for folder in folders}
    has_several_tests = list(splits.values()).count("test") > 1
    rows: list[Row] = []
    for folder, split in splits.items():
        test_set = folder.name if split == "test" and has_several_tests else ""
        own = _read_directory(folder, request.labelled)
        rows += [{**row, "split": split, "test_set": test_set} for row in own]
    return Listing(build_manifest(rows))


def _read_directory(folder: Path, labelled: bool) -> Iterator[Row]:
    languages = _read_map(folder / "utt2lang")
    speakers = _read_map(folder / "utt2spk")
    genders = _read_map(folder / "spk2gender")
    own_genders = _read_map(folder / "utt2gender")
    # Recipes without speakers fill utt2spk with the utterance or with its language.
    has_speakers = any(name not in (key, languages.get(key)) for key, name in speakers.items())
    for utterance, excerpt in _read_excerpts(folder):
        if labelled and 0 <= excerpt.end - excerpt.start < _SHORTEST_SECONDS:
            continue
        if labelled and utterance not in languages:
            raise CorpusError(f"{folder / 'utt2lang'} gives no language for {utterance}")
        label, speaker = languages.get(utterance, ""), speakers.get(utterance, "")
        yield {
            **excerpt._asdict(),
            "language": label.partition(".")[0] or label,
            "dialect": label if "." in label else "",
            "speaker": speaker if has_speakers else "",
            "gender": own_genders.get(utterance) or genders.get(speaker, ""),
            "utterance": utterance,
        }


def _read_excerpts(folder: Path) -> Iterator[tuple[str, Excerpt]]:
    # Relative paths start from the recipe, which is usually two levels up.
    bases = [folder.parent.parent, folder, folder.parent, Path.cwd()]
    recordings = {
        key: parse_command(value, bases, f"{folder / 'wav.scp'}, entry {key}")
        if value.endswith("|")
        else Excerpt(locate(value, bases))
        for key, value in _read_map(folder / "wav.scp").items()
    }
    if not (folder / "segments").is_file():
        yield from recordings.items()
    for utterance, value in _read_map(folder / "segments").items():
        where = f"{folder / 'segments'}, entry {utterance}"
        recording, *numbers = value.split()
        if recording not in recordings:
            raise CorpusError(f"{where}: the recording {recording} is not in wav.scp")
        try:
            start, end = map(float, numbers[:2])
            (channel,) = map(int, numbers[2:] or ["-1"])
        except ValueError as error:
            raise CorpusError(f"{where}: expected recording, start, end, [channel]") from error
        if not (0 <= start <= (math.inf if end == -1 else end) and -1 <= channel < 1024):
            raise CorpusError(f"{where}: {value!r} is not a stretch of a recording")
        excerpt = recordings[recording].cut(start, math.nan if end == -1 else end)
        yield utterance, excerpt.side(channel)


def _read_map(path: Path) -> dict[str, str]:
    """Each line's first word and the rest; nothing if the file does not exist."""
    entries: dict[str, str] = {}
    for number, line in read_lines(path) if path.is_file() else []:
        key, *value = line.split(maxsplit=1)
        if not value or entries.setdefault(key, value[0]) != value[0]:
            raise CorpusError(f"{path}, line {number}: {key[:80]} needs exactly one value")
    return entries
