"""The languages that an encoder scores itself, and which of them a user's classes are."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.cache import Record
from spoken_lid.formats.language_names import language_code
from spoken_lid.stages.session_table import SessionTable

# A label is believed if the encoder ranks its language this high on the class's speech.
_BELIEVED_RANK = 5


def pack_codes(codes: Sequence[str]) -> Array:
    """Codes as numbers, which is all that a record can hold."""
    return np.frombuffer(" ".join(codes).encode(), np.uint8)


def unpack_codes(record: Record) -> list[str]:
    return bytes(record.get("language_codes", b"")).decode().split()


def language_scores(records: Iterable[Record]) -> Array:
    """(sessions, the encoder's languages) log-probabilities."""
    return np.array([record["languages"] for record in records], float)


def match_classes(scores: Array, codes: Sequence[str], sessions: SessionTable) -> Array:
    """(classes,) the index in ``codes`` of each class's language, or -1 if it has none.

    The label has to name the language, and the sessions' `language_scores` have to bear it out.
    """
    matches = np.full(len(sessions.classes), -1)
    for label, names in enumerate(zip(sessions.classes, sessions.class_targets, strict=True)):
        own = scores[sessions.labels == label]
        likeliest = np.argsort(-own.sum(axis=0))[: _BELIEVED_RANK if len(own) else 0]
        named = (codes.index(code) for name in names if (code := find_code(name, codes)))
        matches[label] = next((index for index in named if index in likeliest), -1)
    return matches


def find_code(label: str, codes: Collection[str]) -> str | None:
    """The one of ``codes`` that a label such as de, en-US, deu, cmn_Hans or Swiss German names.

    This goes by the spelling alone, so "no" is Norwegian: check the answer against speech.
    """
    words = re.findall(r"[^\W_]+", label.casefold())
    if not words:
        return None
    if words[0] in codes:
        return words[0]
    # An encoder's codes need not be the standard ones: its Javanese may be "jw".
    by_standard_code = {language_code(code): code for code in codes}
    # Names are tried from the last word, since "Finnish Swedish" ends in the language.
    names = [word for word in reversed(words) if len(word) > 3]
    for guess in (label, words[0] if len(words[0]) <= 3 else "", *names):
        if (code := language_code(guess)) and code in by_standard_code:
            return by_standard_code[code]
    return None
