"""Understanding the commands that Kaldi and Lhotse use to name audio. No command is ever run.

A command is understood if it only converts one file, or a channel or stretch of it. Every option
must be known: one that was passed over might have changed the times or the sound.
"""

import getopt
import math
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from spoken_lid.corpora.headers import Header, read_header
from spoken_lid.corpora.paths import locate

_QUOTED = re.compile(r"'[^']*'|\"[^\"`$]*\"")
_SILENCING = re.compile(r"\s(2> ?|< ?)/dev/null")
_STREAMS = ("-", "pipe:", "pipe:0", "pipe:1", "/dev/stdin", "/dev/stdout")

_SOX_FLAGS = re.compile(r"-[DGqR]|-V\d?|--(no-dither|guard|norm(=.*)?|ignore-length)")
_SOX_FORMAT_FLAGS = re.compile(r"-[LBsu1234]")
_SOX_FORMAT = re.compile(r"(-[tvrcbe])(.*)|(--(?:type|volume|rate|channels|bits|encoding))=?(.*)")
_SOX_HARMLESS = ("rate", "channels", "gain", "norm", "vol", "dither")
_FFMPEG_FLAGS = ("-y", "-vn", "-sn", "-dn", "-nostdin", "-nostats", "-hide_banner", "-bitexact")
_FFMPEG_HARMLESS = ("-v", "-loglevel", "-threads", "-ss", "-t", "-to")
_FFMPEG_OUTPUT = ("-f", "-ar", "-ac", "-ab", "-b:a", "-acodec", "-c:a", "-codec:a", "-sample_fmt")
_FLAC_FLAGS = re.compile(r"-[cdsfF]+|--(stdout|decode|silent|totally-silent|force)")


class Excerpt(NamedTuple):
    """A channel (-1 for all) and a stretch (NaN for an open end) of an audio file."""

    path: str
    channel: int = -1
    start: float = math.nan
    end: float = math.nan
    fault: str = ""
    """Why it names no audio that can be used."""

    def cut(self, start: float, end: float) -> "Excerpt":
        """The part between two times that count from this excerpt's own start."""
        if math.isnan(start) and math.isnan(end):
            return self
        origin = 0.0 if math.isnan(self.start) else self.start
        ends = [time for time in (origin + end, self.end) if not math.isnan(time)]
        first = origin if math.isnan(start) else origin + start
        return self._replace(start=first, end=min(ends, default=math.nan))

    def side(self, channel: int) -> "Excerpt":
        """One channel, unless one has been picked already."""
        return self._replace(channel=channel) if self.channel < 0 else self


Source = Callable[[str], Excerpt]
"""Gives the audio that a command's input argument stands for."""


def parse_command(command: str, folders: Sequence[Path], where: str) -> Excerpt:
    """What a pipe of sph2pipe, sox, flac, ffmpeg and cat would write, or else a fault."""
    pipe = _SILENCING.sub("", command).strip().removesuffix("|")
    piped: Excerpt | None = None

    def source(name: str) -> Excerpt:
        if (name in _STREAMS) != (piped is not None) or "://" in name:
            raise ValueError("it does not read one file")
        return piped or Excerpt(locate(name, folders))

    program = command
    try:
        for stage in pipe.split("|"):
            # shlex is slow, and most commands have nothing to unquote.
            first, *words = (
                shlex.split(stage) if set(stage) & set("'\"\\") else stage.split()
            ) or [""]
            program = PurePosixPath(first).name
            if program not in _PROGRAMS:
                raise ValueError(f"only {', '.join(_PROGRAMS)} are understood")
            if set(_QUOTED.sub("", stage)) & set(";&<>`$"):
                raise ValueError("it needs a shell")
            piped = _PROGRAMS[program](words, source)
    except (ValueError, getopt.GetoptError) as error:
        return Excerpt(
            command,
            fault=f"{where}: the command {program[:80]!r} is not run, and {str(error)[:120]}; "
            "put the path of the audio file in its place",
        )
    assert piped is not None
    return piped


def _unknown(word: str) -> ValueError:
    return ValueError(f"{word!r} is not understood")


def _cat(words: list[str], source: Source) -> Excerpt:
    if len(words) != 1:
        raise ValueError("it does not read one file")
    return source(words[0])


def _flac(words: list[str], source: Source) -> Excerpt:
    names = [word for word in words if not _FLAC_FLAGS.fullmatch(word)]
    if options := [word for word in names if word.startswith("-") and word != "-"]:
        raise _unknown(options[0])
    return _cat(names, source)


def _sph2pipe(words: list[str], source: Source) -> Excerpt:
    pairs, files = getopt.gnu_getopt(words, "f:c:t:s:pua")
    options = dict(pairs)
    if len(files) != 1 or options.get("-c", "1") not in ("1", "2"):
        raise ValueError("we expected sph2pipe [-f wav] [-p] [-c 1|2] [-t A:B | -s A:B] FILE")
    excerpt = source(files[0])
    start, _, end = (options.get("-t") or options.get("-s") or ":").partition(":")
    header = read_header(excerpt.path) if options.keys() & {"-c", "-s"} else Header()
    # sph2pipe ignores -c on a mono file, and Kaldi's LRE recipes count on that.
    if "-c" in options and header.channels != 1:
        excerpt = excerpt.side(int(options["-c"]) - 1)
    unit = 1 if "-t" in options else header.sample_rate or 8000  # the checks report a damaged file
    return excerpt.cut(_time(start) / unit, _time(end) / unit)


def _sox(words: list[str], source: Source) -> Excerpt:
    """``sox [options] INPUT [options] - [effects]``"""
    files: list[str] = []
    rest = iter(words)
    for word in rest:
        if option := _SOX_FORMAT.fullmatch(word):
            name, value = option[1] or option[3][1:3], option[2] or option[4] or next(rest, "")
            # Before the input, these say how to read a file with no header, or overrule it.
            if not files and (name in ("-r", "-e", "-b") or value in ("raw", "s16", "sw")):
                raise _unknown(f"{name} {value}")
        elif word.startswith("-") and word != "-":
            if not (_SOX_FLAGS.fullmatch(word) or (files and _SOX_FORMAT_FLAGS.fullmatch(word))):
                raise _unknown(word)
        elif len(files := [*files, word]) == 2:
            break
    if len(files) < 2 or files[1] not in _STREAMS:
        raise ValueError("it does not read one file and write it to the pipe")
    excerpt = source(files[0])
    for effect in re.split(r" (?=[a-z]{2})", " ".join(rest)):
        match effect.split():
            case [] | ["remix", "-" | "1,2" | "1-2"]:
                pass
            case [name, *_] if name in _SOX_HARMLESS:
                pass
            case ["remix", number] if number.isdigit() and int(number):
                excerpt = excerpt.side(int(number) - 1)
            case ["trim", start]:
                excerpt = excerpt.cut(_time(start), math.nan)
            case ["trim", start, end]:
                origin = 0 if end.startswith("=") else _time(start)
                excerpt = excerpt.cut(_time(start), origin + _time(end.removeprefix("=")))
            case _:
                raise _unknown(effect)
    return excerpt


def _ffmpeg(words: list[str], source: Source) -> Excerpt:
    """``ffmpeg [options] -i INPUT [options] -``, where each side may have its own times."""
    words = [word for word in words if word not in _FFMPEG_FLAGS]
    pairs = list(zip(words[:-1:2], words[1:-1:2], strict=False))
    names = [name for name, _ in pairs]
    if len(words) % 2 == 0 or names.count("-i") != 1 or words[-1] not in _STREAMS:
        raise ValueError("we expected ffmpeg [options] -i FILE [options] -")
    at = names.index("-i")
    excerpt = source(pairs[at][1])
    for options, known in ((pairs[:at], ()), (pairs[at + 1 :], _FFMPEG_OUTPUT)):
        for name, value in options:
            side = re.fullmatch(
                r"-map_channel 0\.0\.(\d)|-(?:af|filter:a) pan=(?:mono|1c)[|:]c0=c(\d)",
                f"{name} {value}",
            )
            if side and names.count(name) == 1:
                excerpt = excerpt.side(int(side[1] or side[2]))
            elif name not in _FFMPEG_HARMLESS + known:
                raise _unknown(f"{name} {value}")
        start, length, end = (_time(dict(options).get(name, "")) for name in ("-ss", "-t", "-to"))
        if not math.isnan(length):
            end = length if math.isnan(start) else start + length
        excerpt = excerpt.cut(start, end)
    return excerpt


def _time(word: str) -> float:
    """Seconds or [[hours:]minutes:]seconds, and NaN for none."""
    if not word:
        return math.nan
    if not re.fullmatch(r"(\d{1,9}:){0,2}(\d{1,12}\.?\d*|\.\d+)", word):
        raise _unknown(word)
    return sum(float(part) * 60**power for power, part in enumerate(reversed(word.split(":"))))


_PROGRAMS: dict[str, Callable[[list[str], Source], Excerpt]] = {
    "sph2pipe": _sph2pipe,
    "sox": _sox,
    "flac": _flac,
    "ffmpeg": _ffmpeg,
    "cat": _cat,
}
