"""Praat TextGrid files, in the long or the short text form.

Both forms are the same sequence of numbers, quoted texts and flags, and anything else in the file
is a comment. praatio's reader is not used, because it drops minus signs and refuses exponents.
"""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from spoken_lid.corpora.layouts.tiers import Annotation, Tier
from spoken_lid.errors import CorpusError
from spoken_lid.formats.text import read_text

_TOKEN = re.compile(
    r'"(?P<text>[^"]*(?:""[^"]*)*)"|!.*|(?<![^\s=])(?P<number>[-+]?\.?\d[^\s!"]*)',
)
# For the bytes that are not UTF-8. Besides that and UTF-16, Praat writes only Latin-1.
_AS_LATIN_1 = {0xDC00 + byte: byte for byte in range(128, 256)}


def parse(path: Path) -> Annotation:
    text = read_text(path, errors="surrogateescape").translate(_AS_LATIN_1)
    tokens = (match for match in _TOKEN.finditer(text) if match.lastgroup)
    try:
        return Annotation(_tiers(tokens))
    except StopIteration as error:
        raise CorpusError(
            f"{path} is cut short, or is not a text file; in Praat, use 'Save as text file'"
        ) from error
    except (ValueError, OverflowError) as error:
        raise CorpusError(
            f"{path} is not a TextGrid that can be read; in Praat, use 'Save as text file'"
        ) from error


def _tiers(tokens: Iterator[re.Match[str]]) -> list[Tier]:
    def text() -> str:
        if (quoted := next(tokens)["text"]) is None:
            raise ValueError("expected a text")
        return quoted.replace('""', '"').strip()

    def number() -> float:
        if not math.isfinite(value := float(next(tokens)["number"] or "")):
            raise ValueError("expected a time")
        return value

    if not text().startswith("ooTextFile") or text() != "TextGrid":
        raise ValueError("another kind of file")
    number(), number()  # the grid's start and end
    tiers = []
    for _ in range(int(number())):
        kind, name, _, _, size = text(), text(), number(), number(), int(number())
        if kind == "IntervalTier":
            spans = [(number(), number(), text()) for _ in range(size)]
            tiers.append(Tier(name, name.partition("@")[2], spans))
        else:
            for _ in range(size):
                number(), text()  # a point, which marks no stretch
    if next(tokens, None):
        raise ValueError("more intervals than it states")
    return tiers
