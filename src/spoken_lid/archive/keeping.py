"""Which answers a user wants to keep."""

from collections.abc import Iterable, Sequence

from spoken_lid.errors import AudioError
from spoken_lid.recognition.candidates import find_languages
from spoken_lid.recognition.identification import UNKNOWN, Identification

Result = Identification | AudioError


class Filter:
    """Passes the answers in some of a model's languages, or those that are probable enough."""

    def __init__(
        self, languages: Sequence[str], keep: Iterable[str] | None, min_probability: float | None
    ) -> None:
        known = [*languages, UNKNOWN]
        self.is_set = keep is not None or min_probability is not None
        self._least = min_probability or 0.0
        self._kept = {known[n] for name in keep or known for n in find_languages(name, known)}

    def __call__(self, result: Result) -> Result | None:
        """The result, or None if it is not kept."""
        if not self.is_set:
            return result
        if isinstance(result, AudioError) or result.language not in self._kept:
            return None
        return result if (result.probability or 0.0) >= self._least else None
