"""What the HTML pages share: their templates, and the cells of their tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from spoken_lid.core.files import AnyPath, check_destination, write_text
from spoken_lid.formats.language_names import english_name
from spoken_lid.reporting.playlist import Playlist
from spoken_lid.reporting.results import format_interval
from spoken_lid.reporting.trials import METRICS


@dataclass(frozen=True)
class Page:
    """A page, and the recordings that it plays."""

    html: str
    playlist: Playlist

    def save(self, path: AnyPath) -> None:
        write_text(path, self.html)
        self.playlist.save(path)


def check_page_destination(path: AnyPath) -> None:
    """Refuse to write a page over anything but an earlier page of ours."""

    def is_our_page(file: Path) -> bool:
        with file.open("rb") as stream:
            return b'<p class="brand">spoken-lid</p>' in stream.read(2**16)

    check_destination(path, replaceable=is_our_page)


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
    from spoken_lid.reporting.figures import to_svg  # loads Matplotlib

    environment = Environment(
        loader=PackageLoader("spoken_lid.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg"] = lambda figure: Markup(to_svg(figure))
    environment.filters["named"] = _named
    return environment


def _named(label: str) -> str:
    """For instance "German (de)". A label that is a name, or names no language, stays as it is."""
    name = english_name(label) or label
    return label if name.casefold() == label.casefold() else f"{name} ({label})"
