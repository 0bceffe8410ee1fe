"""Phone labels in HTK and CTM files."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.files import AnyPath
from spoken_lid.errors import CorpusError
from spoken_lid.formats.text import read_lines

LABEL_SUFFIXES = (".mlf", ".ctm", ".lab", ".rec")

_HTK_UNITS = 10_000_000  # to a second
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")
_TRIPHONE = re.compile(r"[^-+]+-[^-+]+\+[^-+]+")
_CONTEXT = re.compile(r"^[^-+]+-(?=.)|(?<=.)\+[^-+]+$")
_WORD_POSITION = re.compile(r"(?<=.)_[BIES]$")
_SIDE = re.compile(r"(.+)[-_.]([ab])")

Lines = Iterable[tuple[int, list[str]]]


@dataclass(frozen=True, eq=False)
class PhoneString:
    """Phone labels, and their (n, 2) starts and ends in seconds if those are known."""

    labels: list[str]
    times: Array | None = None


class LabelKey(NamedTuple):
    """A recording as a label file names it, without its extension; -1 for no channel."""

    name: str
    channel: int = -1

    @property
    def rec_name(self) -> str:
        """HTK has no channels, so a channel becomes the suffix _A or _B."""
        return self.name + ("" if self.channel < 0 else f"_{chr(ord('A') + self.channel)}") + ".rec"


def is_label_file(cell: str) -> bool:
    return cell.lower().endswith(LABEL_SUFFIXES)


def read_labels(path: AnyPath) -> dict[LabelKey, PhoneString]:
    """The phone strings of an MLF, CTM, .lab or .rec file, or of a folder of them.

    Triphone contexts and Kaldi's word-position suffixes are removed.
    """
    path = Path(path).absolute()
    files = [path]
    if path.is_dir():
        files = [f for f in sorted(path.rglob("[!.]*")) if is_label_file(f.name) and f.is_file()]
    strings: dict[LabelKey, PhoneString] = {}
    for file in files:
        for key, phones in _read_file(file):
            if strings.setdefault(key, phones) is not phones:
                raise CorpusError(f"{file}: {key.name} is labelled twice; keep one of the two")
    if not strings:
        raise CorpusError(f"{path} holds no phone labels in MLF, CTM, .lab or .rec form")
    return _bare_phones(strings)


class LabelIndex:
    """The phone strings in a file or folder, looked up by the audio that they describe."""

    def __init__(self, path: AnyPath) -> None:
        self.path = path
        self.strings = read_labels(path)
        self._by_stem: dict[str, list[tuple[LabelKey, int]]] = defaultdict(list)
        for key in self.strings:
            stem = _parts(key.name)[-1]
            self._by_stem[stem].append((key, key.channel))
            if side := _SIDE.fullmatch(stem):  # HTK has no channels, so a name ends in its side
                self._by_stem[side[1]].append((key, "ab".index(side[2])))
        self._folders = {folder for key in self.strings for folder in _parts(key.name)[-2:-1]}

    def find(self, audio_path: AnyPath, channel: int | None = None) -> PhoneString | None:
        """The labels with this file's stem and channel (from 0), or None if there are none."""
        *folders, name = _parts(str(audio_path))
        stem = PurePosixPath(name).stem
        found = self._by_stem.get(stem) or self._by_stem.get(name, [])
        if channel is not None and channel >= 0:
            on_side = [entry for entry in found if entry[1] == channel]
            found = on_side or [entry for entry in found if entry[1] < 0]
            if found and not on_side and channel > 0:
                raise CorpusError(
                    f"{self.path}: the labels of {stem} name no channel; "
                    f"call them {stem}_A and {stem}_B, or use CTM"
                )
        else:
            found = [entry for entry in found if _parts(entry[0].name)[-1] in (stem, name)]
        if self._folders.intersection(folders[-1:]):  # a namesake elsewhere is another recording
            found = [e for e in found if {*folders, "*"}.issuperset(_parts(e[0].name)[-2:-1])]
        depths = [_shared_depth(_parts(key.name)[:-1], folders) for key, _ in found]
        deepest = max(depths, default=None)
        best = [key for (key, _), depth in zip(found, depths, strict=True) if depth == deepest]
        if len(best) > 1:
            raise CorpusError(
                f"{self.path}: {len(best)} phone strings fit {audio_path}; "
                "give the manifest a channel column, or the labels their audio's folders"
            )
        return self.strings[best[0]] if best else None


def parse_phones(
    cell: str, audio_path: AnyPath = "", channel: int | None = None
) -> PhoneString | None:
    """What a manifest's ``phones`` cell means: labels, a label file's path, or nothing."""
    if not is_label_file(cell):
        return PhoneString(cell.split()) if cell.strip() else None
    if not Path(cell).is_file():
        raise CorpusError(f"the label file {cell} does not exist")
    index = cached_index(cell, Path(cell).stat().st_mtime_ns)
    if cell.lower().endswith((".lab", ".rec")) and len(index.strings) == 1:
        return next(iter(index.strings.values()))
    if (phones := index.find(audio_path, channel)) is None:
        raise CorpusError(f"{cell} has no labels for {audio_path}")
    return phones


def format_rec(phones: PhoneString) -> str:
    """The text of an HTK .rec or .lab file."""
    if phones.times is None:
        return "".join(f"{label}\n" for label in phones.labels)
    ticks = np.rint(np.asarray(phones.times, float) * _HTK_UNITS).astype(np.int64).tolist()
    return "".join(f"{a} {b} {label}\n" for (a, b), label in zip(ticks, phones.labels, strict=True))


def format_mlf(strings: Mapping[LabelKey, PhoneString]) -> str:
    """An HTK master label file."""
    text = ["#!MLF!#\n"]
    for key, phones in strings.items():
        folder = "" if key.name.startswith(("*", "/")) else "*/"
        text.append(f'"{folder}{key.rec_name}"\n{format_rec(phones)}.\n')
    return "".join(text)


def format_ctm(strings: Mapping[LabelKey, PhoneString]) -> str:
    """A NIST CTM file. Its fields cannot hold spaces, so those in names become underscores."""
    text = []
    for (name, channel), phones in strings.items():
        if phones.times is None:
            raise CorpusError(f"the phones of {name} have no times, which CTM needs; write MLF")
        recording = "_".join(name.removeprefix("*/").split())
        side = chr(ord("A") + max(channel, 0))
        for (start, end), label in zip(np.round(phones.times, 3), phones.labels, strict=True):
            text.append(f"{recording} {side} {start:.3f} {end - start:.3f} {label}\n")
    return "".join(text)


def format_labels(strings: Mapping[LabelKey, PhoneString], kind: str) -> str:
    """The text of an "mlf", "ctm" or "rec" file."""
    if kind == "rec":
        return "".join(map(format_rec, strings.values()))
    return (format_mlf if kind == "mlf" else format_ctm)(strings)


def label_files(recognizer: str, keys: list[LabelKey], kind: str) -> dict[str, list[LabelKey]]:
    """The name of each file of one recognizer, with the keys of the recordings in it."""
    plain = "".join(c if c.isalnum() or c in "+-_" else "_" for c in recognizer)
    if kind != "rec":
        return {f"{plain}.{kind}": keys}
    return {f"{plain}/{key.rec_name}": [key] for key in keys}


def is_our_file(path: Path, kind: str, phones: Collection[str]) -> bool:
    """Whether a file holds these phones alone, laid out just as we write them."""
    try:
        strings = read_labels(path)
        is_our_layout = format_labels(strings, kind).encode() == path.read_bytes()
    except CorpusError:
        return False
    heard = {label for each in strings.values() for label in each.labels}
    return is_our_layout and heard <= set(phones)


@lru_cache(maxsize=32)
def cached_index(path: str, version: object) -> LabelIndex:
    """The file is read again when ``version`` changes."""
    return LabelIndex(path)


def _parts(name: str) -> list[str]:
    folded = unicodedata.normalize("NFC", name).casefold()
    return "_".join(folded.split()).replace("\\", "/").split("/")


def _shared_depth(labelled: list[str], folders: list[str]) -> tuple[int, int]:
    """How many innermost folder names two paths share, and how many anywhere."""
    same = [a == b for a, b in zip(reversed(labelled), reversed(folders), strict=False)]
    return [*same, False].index(False), len(set(labelled) & set(folders))


def _read_file(path: Path) -> Iterator[tuple[LabelKey, PhoneString]]:
    lines = [(number, line.split()) for number, line in read_lines(path, comment=";;")]
    if path.suffix.lower() == ".mlf" or (lines and lines[0][1] == ["#!MLF!#"]):
        yield from _read_mlf(path, lines)
    elif path.suffix.lower() in (".lab", ".rec"):
        yield LabelKey(path.with_suffix("").as_posix()), _read_htk(path, lines)
    else:
        yield from _read_ctm(path, lines)


def _read_mlf(path: Path, lines: Lines) -> Iterator[tuple[LabelKey, PhoneString]]:
    pattern = None
    body: list[tuple[int, list[str]]] = []
    for number, fields in lines:
        quoted = re.fullmatch(r'"(.+?)"(?: ?([-=]>) ?.+)?', " ".join(fields))
        if pattern is not None and fields == ["."]:
            yield LabelKey(re.sub(r"\.[^./]*$", "", pattern)), _read_htk(path, body)
            pattern, body = None, []
        elif pattern is not None:
            if quoted and is_label_file(quoted[1]):
                break
            body.append((number, fields))
        elif quoted and quoted[2]:
            raise CorpusError(f"{path}, line {number}: this refers to a folder; name that instead")
        elif quoted:
            pattern = quoted[1]
        elif not fields[0].startswith("#"):
            raise CorpusError(f'{path}, line {number}: expected a quoted name, like "*/a.lab"')
    if pattern is not None:
        raise CorpusError(f"{path}: the labels of {pattern} do not end with a line holding '.'")


def _read_htk(path: Path, lines: Lines) -> PhoneString:
    """Lines of ``[start [end]] label [score]``, up to any second hypothesis."""
    labels, stamps = [], []
    for _, fields in lines:
        if fields == ["///"]:
            break
        count = [*(bool(_NUMBER.fullmatch(f)) for f in fields[:-1][:2]), False].index(False)
        if count == 1 and _NUMBER.fullmatch(fields[1]):  # a numbered phone and its score
            count = 0
        labels.append(fields[count])
        stamps.append([*(float(f.replace(",", ".")) for f in fields[:count]), math.nan, math.nan])
    times = np.array([stamp[:2] for stamp in stamps]).reshape(-1, 2)
    if np.isnan(times[:, 0]).any():
        if not np.isnan(times).all():
            raise CorpusError(f"{path}: only some labels have times; give them to all or none")
        return PhoneString(labels)
    times[:, 1] = np.where(np.isnan(times[:, 1]), np.r_[times[1:, 0], times[-1:, 0]], times[:, 1])
    # Audacity and WaveSurfer write seconds, and no HTK file ends within its first frame.
    return _timed(path, labels, times / (_HTK_UNITS if times.max(initial=0) >= 50_000 else 1))


def _read_ctm(path: Path, lines: Lines) -> Iterator[tuple[LabelKey, PhoneString]]:
    tokens = defaultdict(list)
    is_alternative = False
    for number, fields in lines:
        if len(fields) > 4 and fields[4].upper() in ("<ALT_BEGIN>", "<ALT>", "<ALT_END>"):
            is_alternative = fields[4].upper() == "<ALT>"
        elif len(fields) > 4 and all(map(_NUMBER.fullmatch, fields[2:4])):
            start, seconds = (float(field.replace(",", ".")) for field in fields[2:4])
            if not is_alternative:
                tokens[fields[0], fields[1].upper()].append((start, start + seconds, fields[4]))
        elif not is_alternative and not fields[0].startswith("#"):
            raise CorpusError(
                f"{path}, line {number}: expected CTM's recording, channel, start, duration, label"
            )
    numbers = "012345678" if any(side == "0" for _, side in tokens) else "123456789"
    channels = {side: n for sides in (numbers, "ABCDEFGHI") for n, side in enumerate(sides)}
    for (name, side), rows in tokens.items():
        rows.sort(key=lambda row: row[0])
        phones = _timed(path, [row[2] for row in rows], np.array([row[:2] for row in rows]))
        yield LabelKey(name, channels.get(side, -1)), phones


def _timed(path: Path, labels: list[str], times: Array) -> PhoneString:
    wrong = ~(np.isfinite(times).all(axis=1) & (times[:, 0] >= 0) & (times[:, 0] <= times[:, 1]))
    if wrong.any():
        start, end = times[wrong.argmax()]
        raise CorpusError(f"{path}: {labels[wrong.argmax()]!r} runs from {start:g} to {end:g} s")
    return PhoneString(labels, times)


def _bare_phones(strings: dict[LabelKey, PhoneString]) -> dict[LabelKey, PhoneString]:
    """Remove triphone contexts and word positions, but only if the phone set uses them throughout.

    In SAMPA, t_S is a phone, and not a "t" that forms a word.
    """
    inventory = {label for phones in strings.values() for label in phones.labels}
    bare = {label: label for label in inventory}
    if sum(bool(_TRIPHONE.fullmatch(label)) for label in inventory) * 4 > len(inventory):
        bare = {label: _CONTEXT.sub("", label) for label in inventory}
    if {"_B", "_E"} <= {label[-2:] for label in bare.values()}:
        bare = {label: _WORD_POSITION.sub("", phone) for label, phone in bare.items()}
    return {
        key: PhoneString([bare[label] for label in phones.labels], phones.times)
        for key, phones in strings.items()
    }
