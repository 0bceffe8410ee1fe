"""Language timelines as files that spreadsheets, Audacity and Praat open."""

from collections.abc import Iterable

from spoken_lid.errors import ParameterError
from spoken_lid.formats.tables import format_csv

TIMELINE_KINDS = ("csv", "audacity", "textgrid")


def format_timeline(spans: Iterable[tuple], kind: str) -> str:
    """(start, end, language) spans in time order as "csv", "audacity" labels or a "textgrid"."""
    rows = [(round(float(start), 3), round(float(end), 3), name) for start, end, name, *_ in spans]
    if kind == "csv":
        return format_csv([("start", "end", "language"), *rows])
    if kind == "audacity":
        return "".join(f"{a:.6f}\t{b:.6f}\t{' '.join(name.split())}\n" for a, b, name in rows)
    if kind != "textgrid":
        raise ParameterError(f"unknown timeline format {kind!r}; use {', '.join(TIMELINE_KINDS)}")
    from praatio.utilities.textgrid_io import getTextgridAsStr

    intervals = [row for row in rows if row[1] > row[0]]
    extent = {"xmin": 0, "xmax": intervals[-1][1] if intervals else 1}
    tier = {"class": "IntervalTier", "name": "language", "entries": intervals, **extent}
    return getTextgridAsStr({"tiers": [tier], **extent}, "long_textgrid", includeBlankSpaces=True)
