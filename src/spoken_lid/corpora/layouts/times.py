"""The start and end of each row of a manifest, in whatever unit its table gives them."""

import re

import numpy as np
import pandas as pd

from spoken_lid.corpora.headers import read_header
from spoken_lid.corpora.manifest import NOMINAL_DURATIONS
from spoken_lid.formats.tables import parse_numbers, refuse

NO_NUMBER = dict.fromkeys(("na", "n/a", "nan", "null", "none", "-"), "")
"""How R and others write a missing number."""

_WORDS = {"start": "start|begin|onset|tmin", "end": "end|stop|tmax", "duration": "duration|dur"}
_UNITS = {
    "seconds": r"s|secs?|seconds|-_(hh_mm_)?ss\.msec",  # the last is ELAN's
    "milliseconds": r"(-_)?(ms|msecs?|milliseconds)",
    "samples": r"samples?",
}
_UNIT = "|".join(f"(?P<{unit}>{pattern})" for unit, pattern in _UNITS.items())
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")
# Ticks to a second: frames, milliseconds, and the usual sample rates.
_TICK_RATES = np.array([100, 1000, 8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000, 96000])
# A stretch this many times as long as its stated duration cannot be in seconds.
_NOT_SECONDS = 50


def with_times(table: pd.DataFrame, *, other_names: bool) -> pd.DataFrame:
    """Give ``start`` and ``end`` in seconds, and keep ``duration`` only if it is a nominal one.

    Without ``other_names``, only columns with exactly those three names are read.
    """
    names = {time: _column(table, words) for time, words in _WORDS.items()}
    # An offset is where a stretch starts, but to phoneticians it is where an onset ends.
    offset = "end" if "onset" in (names["start"] or "") else "start"
    names[offset] = names[offset] or _column(table, "offset")
    if not other_names:
        names = {time: time if time in table else None for time in names}
    times = {time: _seconds(table, names[time]) for time in ("start", "end")}
    nominal = nominal_durations(table["duration"]) if "duration" in table else None
    if names["start"] and names["duration"]:
        lengths = _seconds(table, names["duration"])
        if names["end"]:
            rates = _ticks_per_second(table, table[names["end"]], times, lengths)
            times = {time: ticks / rates for time, ticks in times.items()}
        if not names["end"] or nominal is None:
            times["end"] = times["end"].fillna(times["start"] + lengths)
    if "duration" in table and nominal is None:
        table = table.assign(stated_duration=table["duration"], duration="")
    elif nominal is not None:
        table = table.assign(duration=nominal)
    return table.drop(columns=[names[time] for time in times if names[time]]).assign(**times)


def nominal_durations(column: pd.Series) -> pd.Series | None:
    """Durations such as "30" or "3 s" without their unit; None if they are measured ones."""
    typed = column.str.replace(r"([.,]0+)? ?s?$", "", regex=True)
    return typed if typed.isin(["", *NOMINAL_DURATIONS]).all() else None


def _match(name: str, words: str) -> re.Match[str] | None:
    """Fits names such as start, start_time, StartSec and "Start time (ms)"."""
    return re.fullmatch(rf"(?:{words})_?(?:time)?_?[(\[]?(?:{_UNIT})?[)\]]?", name)


def _column(table: pd.DataFrame, words: str) -> str | None:
    fitting = (name for word in words.split("|") for name in sorted(table) if _match(name, word))
    return next(fitting, None)


def _seconds(table: pd.DataFrame, name: str | None) -> pd.Series:
    """A column typed as numbers in the unit that its name gives, or as [hours:]minutes:seconds."""

    def from_clock(cell: str) -> str:
        if not (clock := _CLOCK.fullmatch(cell)):
            return NO_NUMBER.get(cell.lower(), cell)
        minutes = 60 * int(clock[1] or 0) + int(clock[2])
        return f"{60 * minutes + float(clock[3].replace(',', '.')):.6f}"

    if name is None:
        return pd.Series(np.nan, table.index)
    numbers = parse_numbers(table[name].map(from_clock))
    refuse(table[name], (numbers < 0) | np.isinf(numbers), "is not a time in the recording")
    unit = _match(name, "|".join([*_WORDS.values(), "offset"]))
    if unit and unit["samples"]:
        return numbers / _sample_rates(table)
    return numbers / 1000 if unit and unit["milliseconds"] else numbers


def _ticks_per_second(
    table: pd.DataFrame, typed_ends: pd.Series, times: dict[str, pd.Series], lengths: pd.Series
) -> pd.Series | float:
    """SpeechBrain counts start and stop in samples, and only the duration in seconds."""
    ratios = ((times["end"] - times["start"]) / lengths[lengths > 0]).dropna()
    if np.isclose(1000 * ratios.median(), _TICK_RATES[2:], rtol=1e-3).any():
        complaint = "may be thousands of samples, by the duration; write it without a point"
        refuse(typed_ends, typed_ends.str.fullmatch(r"\d{1,3}\.\d{3}"), complaint)
    if not ratios.median() > _NOT_SECONDS:
        return 1.0
    for rate in _TICK_RATES:
        if np.allclose(ratios, rate, rtol=0.03):
            return float(rate)
    # The rates differ between files, or the duration is that of the whole file.
    complaint = "is far more than the duration, yet not a number of samples; write both in seconds"
    refuse(typed_ends, times["end"] % 1 > 0, complaint)
    return _sample_rates(table)


def _sample_rates(table: pd.DataFrame) -> pd.Series:
    """Any rate will do for a damaged file, which the corpus checks report."""
    rates = {path: read_header(path).sample_rate or 16000 for path in table["path"].unique()}
    return table["path"].map(rates).astype(float)
