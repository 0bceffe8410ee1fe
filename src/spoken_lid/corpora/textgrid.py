"""Praat TextGrid files, in the long or the short text form."""

from pathlib import Path

from praatio.utilities.errors import PraatioException
from praatio.utilities.textgrid_io import parseTextgridStr

from spoken_lid.corpora.tiers import Annotation, Tier
from spoken_lid.errors import CorpusError
from spoken_lid.tables import read_text


def parse(path: Path) -> Annotation:
    text = read_text(path)
    try:
        tiers = [
            Tier(
                tier["name"],
                tier["name"].partition("@")[2],
                [(float(start), float(end), label) for start, end, label in tier["entries"]],
            )
            for tier in parseTextgridStr(text, includeEmptyIntervals=False)["tiers"]
            if tier["class"] == "IntervalTier"
        ]
    except (PraatioException, ValueError, LookupError, TypeError, AttributeError) as error:
        raise CorpusError(
            f"{path} is not a TextGrid that can be read; in Praat, use 'Save as text file'"
        ) from error
    return Annotation(tiers)
