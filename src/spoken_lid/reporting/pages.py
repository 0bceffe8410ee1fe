"""What the HTML pages share: their templates, and the cells of their tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from spoken_lid.reporting.figures import to_svg
from spoken_lid.reporting.results import format_interval
from spoken_lid.reporting.trials import METRICS


@dataclass(frozen=True)
class Cell:
    """Text, with a smaller line below it and a CSS class."""

    text: str
    below: str = ""
    style: str = ""


def measured(row: Mapping[Any, Any], metric: str) -> Cell:
    """A cell with one measure from a row of the results table, and its interval below."""
    span = format_interval(row, metric).replace("-", "–")
    return Cell(METRICS[metric].show(row[metric]).replace("-", "–"), span, "number")


def render(template: str, **content: Any) -> str:
    """One self-contained page, in which all content but figures is escaped."""
    return _templates().get_template(template).render(content)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("spoken_lid.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg"] = lambda figure: Markup(to_svg(figure))
    return environment
