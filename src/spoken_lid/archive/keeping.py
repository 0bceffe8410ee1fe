"""Which answers a user wants to keep."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from spoken_lid.errors import AudioError, ParameterError
from spoken_lid.formats.language_names import is_commonest_variety, language_tag
from spoken_lid.recognition.candidates import UNKNOWN, find_languages
from spoken_lid.recognition.identification import Identification
from spoken_lid.recognition.recognizer import Recognizer

logger = logging.getLogger(__name__)

Result = Identification | AudioError


class Filter:
    """Passes the answers in some languages or dialects, or those that are probable enough."""

    def __init__(
        self,
        recognizer: Recognizer,
        keep: Iterable[str] | None,
        min_probability: float | None,
        options: Mapping[str, Any],
        by_span: bool = False,
    ) -> None:
        """``options`` are those of `Recognizer.identify_many`, which may rule answers out."""
        self.by_span = by_span
        """Whether it judges each span of a timeline, and not the whole answer."""
        self.is_set = keep is not None or min_probability is not None
        self._least = min_probability or 0.0
        if not 0 <= self._least <= 1:
            raise ParameterError(f"--min-probability must be from 0 to 1, not {min_probability}")
        self.languages = _possible_answers(recognizer.languages, options)
        """Those that an answer can name, and that may be kept."""
        self._labels = set(self.languages)
        if keep is not None:
            names = keep.split(",") if isinstance(keep, str) else keep
            meant = [_meant(name.strip(), recognizer, self.languages) for name in names]
            if not meant:
                raise ParameterError("--keep names no language")
            self._labels = {label for each in meant for label in each}
            self.languages = {language for each in meant for language in each.values()}
            if by_span and (dialects := self._labels - self.languages):
                raise ParameterError(f"--keep names the dialect {min(dialects)}; spans have none")

    def __call__(self, result: Result) -> Result | None:
        """The result, or None if it is not kept."""
        if not self.is_set:
            return result
        if isinstance(result, AudioError):
            return None
        if self.by_span:
            spans = [s for s in result.timeline or [] if self._passes(s.probability, s.language)]
            return replace(result, timeline=spans)
        return result if self._passes(result.probability, result.language, result.dialect) else None

    def _passes(self, probability: float | None, *labels: str | None) -> bool:
        return not self._labels.isdisjoint(labels) and (probability or 0.0) >= self._least


def _possible_answers(languages: list[str], options: Mapping[str, Any]) -> set[str]:
    known, listed = [*languages, UNKNOWN], options.get("languages")
    names = listed.split(",") if isinstance(listed, str) else listed
    possible = {known[index] for name in names or known for index in find_languages(name, known)}
    is_closed = options.get("closed_set") or options.get("unknown_prior") == 0
    return possible - {UNKNOWN} if is_closed else possible


def _meant(name: str, recognizer: Recognizer, possible: set[str]) -> dict[str, str]:
    """The model's languages or dialects that a name stands for, each with its language."""
    calibration, known = recognizer.model.calibration, [*recognizer.languages, UNKNOWN]
    tag = language_tag(name) or ""
    is_variety = "-" in tag

    def is_named(label: str) -> bool:
        is_within = is_variety and f"{language_tag(label)}-".startswith(f"{tag}-")
        return is_within or label.casefold() == name.casefold()

    classes = zip(calibration.classes, calibration.class_targets, strict=True)
    dialects = {each: language for each, language in classes if each not in known}
    found = {each: language for each, language in dialects.items() if is_named(each)}
    if not found:
        found = {known[index]: known[index] for index in find_languages(name, known)}
        if is_variety and not any(map(is_named, found)):
            whole = " or ".join(found)
            # Programs write de-DE for German, but nobody writes de-CH or zh-TW for all of it.
            if not is_commonest_variety(tag) or not found.keys().isdisjoint(dialects.values()):
                raise ParameterError(
                    f"--keep: the model cannot tell {name} from the rest of {whole}; keep {whole}"
                )
            logger.warning(
                "--keep %s keeps all of %s: the model has no dialects of it.", name, whole
            )
    if possible.isdisjoint(found.values()):
        raise ParameterError(f"--keep names {name}, which --languages or --closed-set rules out")
    return found
