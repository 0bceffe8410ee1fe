"""What a job has done: hours by language, what it kept and linked, and the failures."""

from collections import Counter
from dataclasses import dataclass, field

from spoken_lid.archive.keeping import Filter, Result
from spoken_lid.archive.sorting import Sorter
from spoken_lid.audio import Recording
from spoken_lid.errors import AudioError, without_path
from spoken_lid.formats.language_names import english_name
from spoken_lid.formats.text import printable

_LISTED = 10


@dataclass
class Summary:
    """Print it."""

    filter: Filter = field(repr=False)
    sorter: Sorter | None = field(repr=False)
    recordings: Counter[str] = field(default_factory=Counter)
    """How many got each answer, which may be "no speech"."""
    seconds: Counter[str] = field(default_factory=Counter)
    """Of speech, for each answer."""
    kept: int = 0
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Like ``errors``, one text for each such recording, which starts with its name."""

    def add(self, recording: Recording, result: Result) -> None:
        """Count a result and, if it is kept, have its file linked."""
        is_kept = self.filter(result) is not None
        self.kept += is_kept
        if isinstance(result, AudioError):
            self.errors.append(f"{recording.name}: {without_path(result, recording.name)}")
            return
        if result.warnings:
            self.warnings.append(f"{recording.name}: {' '.join(result.warnings)}")
        self.recordings.update([result.language or "no speech"])
        self.seconds.update({result.language or "no speech": result.speech_seconds})
        if self.sorter and is_kept and result.language:
            self.sorter.link(recording.name, result.language)

    def __str__(self) -> str:
        rows = [(_named(a), self.recordings[a], time) for a, time in self.seconds.most_common()]
        rows.append(("All", self.recordings.total(), self.seconds.total()))
        width = max(len("Language"), *(len(row[0]) for row in rows))
        lines = [f"{'Language':{width}}  Recordings  Hours of speech"]
        lines += [f"{name:{width}}  {n:10,}  {time / 3600:15,.3f}" for name, n, time in rows]
        of_all = f"of {self.recordings.total() + len(self.errors):,} recordings"
        for kind, texts in (("had warnings", self.warnings), ("failed", self.errors)):
            lines += [f"{len(texts):,} {of_all} {kind}:"] * bool(texts)
            lines += [f"  {text}" for text in texts[:_LISTED]]
            lines += [f"  and {len(texts) - _LISTED:,} more"] * (len(texts) > _LISTED)
        lines += [f"Kept {self.kept:,} {of_all}."] * self.filter.is_set
        return "\n".join([*map(printable, lines), *([str(self.sorter)] if self.sorter else [])])


def _named(answer: str) -> str:
    return answer if (name := english_name(answer)) in (None, answer) else f"{answer} ({name})"
