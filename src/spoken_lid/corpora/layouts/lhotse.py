"""Lhotse manifests: supervisions with their recordings, cuts, or recordings alone."""

import json
import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path

from spoken_lid.audio.mixture import Piece
from spoken_lid.corpora.columns import names_of
from spoken_lid.corpora.layouts.pipes import Excerpt, parse_command
from spoken_lid.corpora.listing import Listing, Request
from spoken_lid.corpora.manifest import Row, build_manifest
from spoken_lid.corpora.paths import locate
from spoken_lid.errors import CorpusError
from spoken_lid.formats.records import Record, read_json

logger = logging.getLogger(__name__)

_JSON = r".*\.jsonl?(\.gz)?"
_OWN_KEYS = {"recording_id", "supervisions", "sources", "tracks", "feat_value"}
_LABELS = ("language", "speaker", "gender")
_SPEED_CHANGES = ("Speed", "Tempo")
_COMMON_VOICE = re.compile(r"(cv|common.?voice)[-_]")  # how the recipe's files are named
_NOT_A_SPLIT = re.compile(r"[-_](validated|invalidated|other)\b")


def matches(request: Request) -> bool:
    paths = _manifests(request)
    if not (paths and request.tree.is_file):
        return bool(paths)
    _, first = next(read_json(request.tree.root), (0, {}))
    return bool(first.keys() & _OWN_KEYS) and first.keys().isdisjoint(names_of("path"))


def read(request: Request) -> Listing:
    tree, paths = request.tree, _manifests(request)
    is_common_voice = all(_COMMON_VOICE.match(path.name.lower()) for path in paths)
    if is_common_voice and request.labelled:
        paths = [path for path in paths if not _NOT_A_SPLIT.search(path.name)] or paths
    rows: list[Row] = []
    for path in paths:
        try:
            split = "train" if tree.is_file else tree.split_of(path)
            rows += [{**row, "split": split} for row in _read_manifest(path, request.labelled)]
        except CorpusError:
            raise
        except (LookupError, TypeError, ValueError, OverflowError, AttributeError) as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else error
            raise CorpusError(f"{path} is not a Lhotse manifest: {reason}") from error
    if not request.labelled:
        return Listing(
            build_manifest(rows),
            kind="lhotse",
            own_rows=lambda: (item for path in paths for _, item in read_json(path)),
            path_column=None,
        )
    kept = [row for row in rows if row.get("language") or row["fault"]]
    if len(kept) < len(rows):
        logger.warning("Left out %d supervisions without a language", len(rows) - len(kept))
    manifest = build_manifest(kept)
    return Listing(request.without_leaks(manifest) if is_common_voice and kept else manifest)


def _manifests(request: Request) -> list[Path]:
    tree = request.tree
    if tree.is_file:
        name = tree.root.name.replace("recordings", "supervisions")
        return [p.with_name(name) if request.labelled else p for p in tree.named(_JSON)]
    return tree.named(f".*supervisions{_JSON}") or tree.named(f"(.*[-_.])?cuts{_JSON}")


def _read_manifest(path: Path, labelled: bool) -> Iterator[Row]:
    """A row for each supervision if ``labelled``, else for each item of the file."""
    recordings: dict[str, Record] = {}
    for _, item in read_json(path):
        if "recording_id" in item:
            recordings = recordings or _recordings_beside(path)
            parts = [item | {"recording": recordings[item["recording_id"]]}]
        elif "sources" in item:
            channels = [channel for source in item["sources"] for channel in source["channels"]]
            parts = [item | {"start": 0, "channel": channels, "recording": item}]
        else:
            parts = list(_cuts_in(item, 0.0))
        name = dict.fromkeys(("path", "utterance"), str(item.get("id", "")))
        if not labelled:
            yield name | _whole_row(path, item, parts)
        elif fault := _fault(path, item, parts):
            yield name | {"fault": fault}
        else:
            yield from (row for part in parts for row in _training_rows(path, part))


def _cuts_in(cut: Record, offset: float) -> Iterator[Record]:
    """The cut, or those that it is mixed from, each with its ``offset``. Padding is left out."""
    if "tracks" in cut:
        for track in cut["tracks"]:
            if not track.get("mute"):
                inner = _cuts_in(track["cut"], offset + float(track.get("offset", 0)))
                yield from ({"snr": track.get("snr")} | each for each in inner)
    elif "start" in cut:
        yield cut | {"offset": offset}


def _seconds(item: Record) -> float:
    if "tracks" not in item:
        return float(item["duration"])
    return max(float(track.get("offset", 0)) + _seconds(track["cut"]) for track in item["tracks"])


def _fault(path: Path, item: Record, parts: list[Record]) -> str:
    """Why an item's audio cannot be had, or ""."""
    if any("recording" not in part for part in parts):
        return f"{path}: cut {item['id']} has no recording, and features cannot be heard"
    if len(parts) > 1 and any(part["snr"] is not None or _speed(part) != 1 for part in parts):
        return f"{path} holds cuts mixed for augmentation; give the cuts from before mixing"
    return ""


def _whole_row(path: Path, item: Record, parts: list[Record]) -> Row:
    """One row for all of an item. Where no one stretch of a file is that, it has ``pieces``."""
    if fault := _fault(path, item, parts):
        return {"fault": fault}
    described = [each for part in parts for each in part.get("supervisions", [part])]
    given = {key: {each.get(key) or "" for each in described} for key in _LABELS}
    row: Row = {key: str(values.pop()) for key, values in given.items() if len(values) == 1}
    placed = [(part, *each) for part in parts for each in enumerate(_excerpts(path, part))]
    if placed:
        row |= {"recording": _first_file(path, parts[0]), "path": placed[0][2].path}
    if unusable := next((excerpt for *_, excerpt in placed if excerpt.fault), None):
        return row | unusable._asdict()
    if len(placed) == 1:
        return row | placed[0][2]._asdict()
    # Channels in separate files keep the recording's times. A mixed cut's begin at 0.
    start = float(parts[0]["start"]) * _speed(parts[0]) if len(parts) == 1 else 0.0
    seconds = placed[0][2].end - placed[0][2].start if len(parts) == 1 else _seconds(item)
    pieces = [
        Piece(*excerpt[:4], start if len(parts) == 1 else part["offset"], channel)
        for part, channel, excerpt in placed
    ]
    return row | {"start": start, "end": start + seconds, "pieces": json.dumps(pieces), "fault": ""}


def _training_rows(path: Path, part: Record) -> Iterator[Row]:
    """A row for each supervision, and for each of its files. A copy at another speed has none."""
    if _speed(part) != 1:
        return
    is_cut = "supervisions" in part
    for each in [_placed(each, part) for each in part["supervisions"]] if is_cut else [part]:
        for excerpt in _excerpts(path, each):
            yield {
                **excerpt._asdict(),
                **{name: str(each.get(name) or "") for name in _LABELS},
                "recording": _first_file(path, each),
                "utterance": str(each["id"]),
            }


def _recordings_beside(path: Path) -> dict[str, Record]:
    beside = path.with_name(path.name.replace("supervisions", "recordings"))
    if beside == path or not beside.is_file():
        raise CorpusError(f"{path} needs a file beside it with 'recordings' in its name")
    return {recording["id"]: recording for _, recording in read_json(beside)}


def _placed(supervision: Record, cut: Record) -> Record:
    """The part of a supervision that is within its cut, timed from the recording's start."""
    start = float(supervision["start"])
    start, end = max(start, 0), min(start + float(supervision["duration"]), float(cut["duration"]))
    times = {"start": float(cut["start"]) + start, "duration": end - start}
    return supervision | times | {"recording": cut["recording"]}


def _speed(part: Record) -> float:
    steps = part["recording"].get("transforms") or []
    return math.prod(step["kwargs"]["factor"] for step in steps if step["name"] in _SPEED_CHANGES)


def _excerpts(path: Path, part: Record) -> list[Excerpt]:
    """A part of a recording: one excerpt if it is all of one file's channels, else one for each."""
    start = float(part["start"]) * _speed(part)
    end = start + float(part["duration"]) * _speed(part)
    if not math.isfinite(start + end):
        raise CorpusError(f"{path}: the times of {part['id']} are not finite")
    recording, wanted, excerpts = part["recording"], part.get("channel", 0), []
    channels = wanted if isinstance(wanted, list) else [wanted]
    for channel in channels:
        source = next((each for each in recording["sources"] if channel in each["channels"]), None)
        if source is None:
            fault = f"{path}: recording {recording['id']} has no channel {channel}"
            return [Excerpt(str(recording["id"]), fault=fault)]
        excerpt = _excerpt(path, source, recording["id"]).cut(start, end)
        if sorted(channels) == sorted(source["channels"]):
            return [excerpt]
        if len(source["channels"]) > 1:
            excerpt = excerpt._replace(channel=source["channels"].index(channel))
        excerpts.append(excerpt)
    return excerpts


def _first_file(path: Path, part: Record) -> str:
    """It names the recording, so that all its channels stay in one fold."""
    return _excerpt(path, part["recording"]["sources"][0], part["recording"]["id"]).path


def _excerpt(path: Path, source: Record, name: str) -> Excerpt:
    bases, where = [*path.parents[:3], Path.cwd()], f"{path}, recording {name}"
    if source["type"] == "command":
        return parse_command(source["source"], bases, where)
    if source["type"] != "file":
        fault = f"{where}: a {source['type']!r} source is not read; save it as a file"
        return Excerpt(str(name), fault=fault)
    return Excerpt(locate(source["source"], bases))
