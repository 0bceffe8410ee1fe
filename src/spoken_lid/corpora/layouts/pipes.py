"""Understanding the one command that corpora use to name audio. No command is ever run."""

import getopt
import math
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from spoken_lid.audio import probe
from spoken_lid.corpora.paths import locate
from spoken_lid.errors import AudioError, CorpusError


class Excerpt(NamedTuple):
    """A channel (-1 for all) and a stretch (NaN for an open end) of an audio file."""

    path: str
    channel: int = -1
    start: float = math.nan
    end: float = math.nan

    def cut(self, start: float, end: float) -> "Excerpt":
        """The part between two times that count from this excerpt's own start."""
        origin = 0.0 if math.isnan(self.start) else self.start
        ends = [time for time in (origin + end, self.end) if not math.isnan(time)]
        return self._replace(start=origin + start, end=min(ends, default=math.nan))


def parse_command(command: str, folders: Sequence[Path], where: str) -> Excerpt:
    """What a ``sph2pipe`` command would write. Any other command is refused by name."""
    stages = [stage.split() or [""] for stage in command.strip().removesuffix("|").split("|")]
    programs = [PurePosixPath(stage[0]).name for stage in stages]
    if programs != ["sph2pipe"] or set(command) & set(";&<>`$"):
        program = next((name for name in programs if name != "sph2pipe"), command[:80])
        raise CorpusError(
            f"{where}: the command {program!r} is not run, and only plain sph2pipe is understood; "
            "put the path of the audio file in its place"
        )
    try:
        words = shlex.split(command.strip().removesuffix("|"))
        pairs, (file,) = getopt.gnu_getopt(words[1:], "f:c:t:s:pua")
        options = dict(pairs)
        channel = ("", "1", "2").index(options.get("-c", "")) - 1
        stretch = options.get("-t") or options.get("-s") or ":"
        start, end = (float(time or "nan") for time in stretch.split(":"))
    except (ValueError, getopt.GetoptError) as error:
        raise CorpusError(
            f"{where}: expected sph2pipe [-f wav] [-p] [-c 1|2] [-t A:B | -s A:B] FILE, "
            f"not {command[:120]!r}"
        ) from error
    path = locate(file, folders)
    try:
        info = probe(path)
    except AudioError:  # the corpus checks report it
        return Excerpt(path, channel, start, end)
    unit = 1 if "-t" in options else info.sample_rate
    # sph2pipe ignores -c on a mono file, and Kaldi's LRE recipes count on that.
    return Excerpt(path, channel if info.channels > 1 else -1, start / unit, end / unit)
