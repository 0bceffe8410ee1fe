"""Praat TextGrid files, in the long or the short text form."""

import re
from pathlib import Path

from praatio.utilities.errors import PraatioException
from praatio.utilities.textgrid_io import parseTextgridStr

from spoken_lid.corpora.layouts.tiers import Annotation, Tier
from spoken_lid.errors import CorpusError
from spoken_lid.formats.tables import read_text

# The parser does not compare a tier's stated size with what it finds.
_INTERVAL_COUNT = re.compile(
    r'intervals: size = (\d{1,9})|"IntervalTier"\s+".*"\s+[\d.]+\s+[\d.]+\s+(\d{1,9})'
)


def parse(path: Path) -> Annotation:
    text = read_text(path)
    try:
        tiers = [
            Tier(
                tier["name"],
                tier["name"].partition("@")[2],
                [(float(start), float(end), label) for start, end, label in tier["entries"]],
            )
            for tier in parseTextgridStr(text, includeEmptyIntervals=True)["tiers"]
            if tier["class"] == "IntervalTier"
        ]
    except (PraatioException, ValueError, LookupError, TypeError, AttributeError) as error:
        raise CorpusError(
            f"{path} is not a TextGrid that can be read; in Praat, use 'Save as text file'"
        ) from error
    stated = sum(int(long or short) for long, short in _INTERVAL_COUNT.findall(text))
    if (found := sum(len(tier.spans) for tier in tiers)) < stated:
        raise CorpusError(f"{path} is cut short: it holds {found} of its {stated} intervals")
    return Annotation(tiers)
