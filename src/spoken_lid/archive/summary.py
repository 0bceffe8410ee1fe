"""What a job has done: hours by language, what it kept and linked, and the failures."""

from collections import Counter
from dataclasses import dataclass, field

from spoken_lid.archive.keeping import Filter, Result
from spoken_lid.archive.sorting import Sorter
from spoken_lid.audio import Recording
from spoken_lid.errors import AudioError, without_path
from spoken_lid.formats.language_names import english_name
from spoken_lid.formats.text import printable
from spoken_lid.recognition.identification import Identification

_LISTED = 10


@dataclass
class Summary:
    """What `label_archive` did. Print it for the hours of each language, and the failures."""

    filter: Filter = field(repr=False)
    sorter: Sorter | None = field(repr=False)
    total: int = 0
    """The number of recordings."""
    counts: Counter[str] = field(default_factory=Counter)
    """How many recordings, or spans, got each answer. One answer is "no speech"."""
    seconds: Counter[str] = field(default_factory=Counter)
    """Of speech, for each answer."""
    kept: int = 0
    """The recordings, or spans, that passed ``keep`` and ``min_probability``."""
    errors: list[str] = field(default_factory=list)
    """One text for each recording that could not be read, which starts with its name."""
    warnings: list[str] = field(default_factory=list)
    """Likewise, for each recording that has warnings."""

    def add(self, recording: Recording, result: Result) -> None:
        """Count a result and, if it is kept, have its file linked."""
        self.total += 1
        if isinstance(result, AudioError):
            self.errors.append(f"{recording.name}: {without_path(result, recording.name)}")
            return
        if result.warnings:
            self.warnings.append(f"{recording.name}: {' '.join(result.warnings)}")
        answers, kept = (
            [(result.language or "no speech", result.speech_seconds)],
            self.filter(result),
        )
        if self.filter.by_span:
            answers = [(span.language, span.end - span.start) for span in result.timeline or []]
        for answer, seconds in answers:
            self.counts[answer] += 1
            self.seconds.update({answer: seconds})
        if isinstance(kept, Identification):
            self.kept += len(kept.timeline or []) if self.filter.by_span else 1
            if self.sorter and kept.language:
                self.sorter.link(recording.name, kept.language)

    def __str__(self) -> str:
        rows = [(named(a), self.counts[a], time) for a, time in self.seconds.most_common()]
        rows.append(("All", self.counts.total(), self.seconds.total()))
        width = max(len("Language"), *(len(row[0]) for row in rows))
        unit, judged = ("spans", rows[-1][1]) if self.filter.by_span else ("recordings", self.total)
        lines = [f"{'Language':{width}}  {unit.title():>10}  Hours of speech"]
        lines += [f"{name:{width}}  {n:10,}  {time / 3600:15,.3f}" for name, n, time in rows]
        listed = self.total if self.filter.by_span else _LISTED  # a table of spans shows none
        for kind, texts in (("had warnings", self.warnings), ("failed", self.errors)):
            lines += [f"{len(texts):,} of {self.total:,} recordings {kind}:"] * bool(texts)
            lines += [f"  {text}" for text in texts[:listed]]
            lines += [f"  and {len(texts) - listed:,} more"] * (len(texts) > listed)
        lines += [f"Kept {self.kept:,} of {judged:,} {unit}."] * self.filter.is_set
        return "\n".join([*map(printable, lines), *([str(self.sorter)] if self.sorter else [])])


def named(answer: str) -> str:
    return answer if (name := english_name(answer)) in (None, answer) else f"{answer} ({name})"
