"""Figures, made without pyplot so that they need no display and are freed like any object."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from spoken_lid import metrics
from spoken_lid.core.arrays import Array
from spoken_lid.reporting.trials import conditions

_INK, _FAINT, _GRID = "#1f2933", "#9aa5b1", "#e8ebef"
_COLOURS = ["#1f5fa8", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#9467bd", "#808898"]
# In a page, these colours are those of its style sheet, which follows the dark setting.
_PAGE_COLOURS = {_INK: "var(--ink)", _GRID: "var(--line)", _COLOURS[0]: "var(--blue)"}
_PANEL_INCHES = 3.6  # which a phone shows without shrinking the text
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label such as $x$ is the user's text
    "text.usetex": False,
    "font.size": 9,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], _INK),
    "axes.titlesize": 10,
    "axes.edgecolor": _FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": _GRID,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser then draws every script, and can search the labels
    "svg.hashsalt": "spoken-lid",
}
_DET_TICKS = np.array([0.1, 0.5, 2, 5, 10, 20, 40, 60])


def det_panels(trials_by_system: Mapping[str, pd.DataFrame]) -> dict[str, Figure]:
    """Each panel of `det_figure` alone, by its title, so that a narrow page can stack them."""
    found = (one for trials in trials_by_system.values() for one in conditions(trials))
    names = dict.fromkeys(condition.name for condition in found if condition.in_set.any())
    return {name: det_figure(trials_by_system, only=name) for name in names}


@mpl.rc_context(_STYLE)
def det_figure(trials_by_system: Mapping[str, pd.DataFrame], only: str | None = None) -> Figure:
    """Pooled DET curves on probit axes: a panel for each test set and duration, or ``only`` one.

    The last system is drawn boldest, and a dot marks each system's actual decisions.
    """
    found = [
        (number, condition)
        for number, trials in enumerate(trials_by_system.values())
        for condition in conditions(trials)
        if condition.in_set.any() and only in (None, condition.name)
    ]
    names = list(dict.fromkeys(condition.name for _, condition in found)) or [""]
    figure, all_axes = _panels(len(names))
    panels = dict(zip(names, all_axes, strict=True))
    lines = {}
    for number, condition in found:
        rank = len(trials_by_system) - 1 - number
        pen, axes = _pen(rank), panels[condition.name]
        curve = metrics.det_points(*metrics.split_trials(condition.llrs, condition.truth))
        width = 1.2 if rank else 2
        (lines[number],) = axes.plot(*map(_probit, curve), lw=width, **pen)
        hits, alarms = metrics.split_trials(condition.accepted, condition.truth)
        axes.plot(_probit(alarms.mean()), _probit(1 - hits.mean()), "o", ms=5, **pen)
    limits = tuple(_probit(np.array([0.0005, 0.7])))
    for name, axes in panels.items():
        axes.plot(limits, limits, color=_FAINT, lw=0.7, ls=":")
        axes.set(xlim=limits, ylim=limits, xlabel="False alarms %", ylabel="Misses %", title=name)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(_probit(_DET_TICKS / 100), [f"{tick:g}" for tick in _DET_TICKS])
    systems = list(trials_by_system)
    _legend(figure, {systems[number]: line for number, line in lines.items()})
    return figure


@mpl.rc_context(_STYLE)
def reliability_figure(trials: pd.DataFrame) -> Figure:
    """The reliability diagram: accuracy against stated probability, with dots sized by trials."""
    figure, (axes,) = _panels(1)
    axes.plot([0, 100], [0, 100], color=_FAINT, lw=0.7, ls=":")
    lines = {}
    for number, condition in enumerate(one for one in conditions(trials) if one.in_set.any()):
        confidence, right, counts = metrics.reliability(condition.scores, condition.truth)
        x, y, counts = (values[counts > 0] for values in (100 * confidence, 100 * right, counts))
        pen = _pen(number)
        (lines[condition.name],) = axes.plot(x, y, lw=1, alpha=0.6, **pen)
        axes.scatter(x, y, 8 + 260 * counts / counts.sum(), pen["color"], lw=0, clip_on=False)
    axes.set(xlim=(0, 103), ylim=(0, 103), xlabel="Stated probability %", ylabel="Right %")
    _legend(figure, lines)
    return figure


@mpl.rc_context(_STYLE)
def line_figure(
    points: pd.DataFrame,
    *,
    xlabel: str,
    ylabel: str,
    marks: Sequence[float] = (),
    log_x: bool = False,
) -> Figure:
    """Lines from the columns curve, x and y, with bands where there are also low and high.

    ``marks`` are values of x to draw a vertical line at.
    """
    figure, (axes,) = _panels(1)
    lines = {}
    for number, (name, curve) in enumerate(points.groupby("curve", sort=False)):
        curve, pen = curve.sort_values("x"), _pen(number)
        marker = "o" if len(curve) <= 30 else ""
        (lines[str(name)],) = axes.plot(curve["x"], curve["y"], marker=marker, ms=4, **pen)
        if "low" in curve:
            band = curve["x"], curve["low"], curve["high"]
            axes.fill_between(*band, color=pen["color"], alpha=0.13, lw=0)
    for mark in marks:
        axes.axvline(mark, color=_FAINT, lw=0.9, ls="--")
    if log_x:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    axes.set(xlabel=xlabel, ylabel=ylabel)
    _legend(figure, lines)
    return figure


@mpl.rc_context(_STYLE)
def map_figure(places: Array, groups: Array) -> Figure:
    """A dot at each of the (dots, 2) places, and each group's number, from 1, above its middle."""
    figure, (axes,) = _panels(1)
    for number in np.unique(groups).tolist():
        own, marker = places[groups == number], "o^sD"[(number - 1) // len(_COLOURS) % 4]
        axes.plot(*own.T, marker, ms=4, mew=0, alpha=0.75, color=_pen(number - 1)["color"])
        x, y = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
        axes.text(x, y, str(number), size=11, weight="bold", ha="center", va="bottom")
    axes.autoscale_view()  # which hidden axes would put off until after the layout
    axes.set_axis_off()
    return figure


@mpl.rc_context(_STYLE)
def to_svg(figure: Figure) -> str:
    """The figure as an ``<svg>`` element to put in a page."""
    text = io.StringIO()
    with warnings.catch_warnings():
        # Only the layout uses Matplotlib's font; the browser finds its own glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        blank = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        figure.savefig(text, format="svg", metadata=blank, transparent=True)
    svg = "<svg" + text.getvalue().partition("<svg")[2]
    for colour, variable in _PAGE_COLOURS.items():
        svg = svg.replace(f": {colour}", f": {variable}")
    return svg


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    columns, rows = min(3, count), math.ceil(count / 3)
    figure = Figure(figsize=(_PANEL_INCHES * columns, _PANEL_INCHES * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def _pen(number: int) -> dict[str, Any]:
    round_, colour = divmod(number, len(_COLOURS))
    return {"color": _COLOURS[colour], "ls": ("-", "--", "-.")[round_ % 3]}


def _probit(rates: Array) -> Array:
    return ndtri(np.clip(rates, 1e-6, 1 - 1e-6))


def _legend(figure: Figure, lines: Mapping[str, Any]) -> None:
    if not lines:
        return
    columns = max(1, int(figure.get_figwidth() / (0.7 + 0.075 * max(map(len, lines)))))
    figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(lines) / columns))
    legend = figure.legend(
        lines.values(), ["-"] * len(lines), loc="outside lower center", ncols=columns
    )
    # Named afterwards, because Matplotlib may hide a label that starts with an underscore.
    for text, name in zip(legend.get_texts(), lines, strict=True):
        text.set_text(name)
