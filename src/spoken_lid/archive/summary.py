"""What a job says at its end: hours by language, and the failures."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

_LISTED = 10


@dataclass
class Summary:
    recordings: Counter[str] = field(default_factory=Counter)
    seconds: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)
    """Of recordings that were "kept", that "failed", and that "had warnings"."""
    examples: dict[str, list[str]] = field(default_factory=dict)

    def add(self, name: str, answer: dict[str, Any], *, is_kept: bool) -> None:
        self.counts["all"] += 1
        self.counts["kept"] += is_kept
        if answer["error"]:
            self._note("failed", f"{name}: {answer['error']}")
            return
        if answer["warnings"]:
            self._note("had warnings", f"{name}: {' '.join(answer['warnings'])}")
        language = answer["identified"] or "no speech"
        if answer["name"] not in (None, language):
            language += f" ({answer['name']})"
        self.recordings[language] += 1
        self.seconds[language] += answer["speech_seconds"]

    def _note(self, kind: str, text: str) -> None:
        self.counts[kind] += 1
        if self.counts[kind] <= _LISTED:
            self.examples.setdefault(kind, []).append(text)

    def __str__(self) -> str:
        rows = [(name, self.recordings[name], time) for name, time in self.seconds.most_common()]
        rows.append(("All", self.recordings.total(), self.seconds.total()))
        width = max(len("Language"), *(len(row[0]) for row in rows))
        lines = [f"{'Language':{width}}  Recordings  Hours of speech"]
        lines += [f"{name:{width}}  {n:10,}  {time / 3600:15,.3f}" for name, n, time in rows]
        for kind, texts in sorted(self.examples.items(), reverse=True):
            count = self.counts[kind]
            lines.append(f"{count:,} of {self.counts['all']:,} recordings {kind}:")
            lines += [f"  {text}" for text in texts]
            lines += [f"  and {count - _LISTED:,} more"] * (count > _LISTED)
        return "\n".join(lines)
