"""The parameter file and the parameter page, written from the typed settings.

``make docs`` runs this module in the root of a checkout.
"""

import inspect
import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from spoken_lid.core.files import write_text
from spoken_lid.parameters.root import Parameters

_INTRODUCTION = """\
# Parameters

Set any of these with `--params block.key=value,other.key=value`, or in the `parameters.yml` of an
[environment](experiments.md#environments). Join the items of a list with `+`. All are checked
before any work starts. `make docs` writes this page from the typed settings.
"""
_MOST_USED = (
    *("corpus.path", "corpus.subfolders", "corpus.target", "encoder.model", "augment.copies"),
    *("out_of_set.corpus", "ensemble.strategy", "fusion.systems"),
    *("experiment", "data_dir", "workers", "device"),
)
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def _blocks() -> Iterator[tuple[str, BaseModel, dict[str, FieldInfo]]]:
    """Each block's name ("" for the top level), defaults and fields."""
    defaults = Parameters()
    blocks = {name: value for name, value in defaults if isinstance(value, BaseModel)}
    yield "", defaults, {k: f for k, f in Parameters.model_fields.items() if k not in blocks}
    for name, block in blocks.items():
        yield name, block, type(block).model_fields


def parameters_file() -> str:
    lines = ["# The defaults. Change them here, in an environment, or with --params."]
    for name, block, fields in _blocks():
        indent, values = "  " * bool(name), block.model_dump(mode="json")
        lines += ["", f"{name}:"] if name else [""]
        for key, field in fields.items():
            lines += [f"{indent}# {line}" for line in textwrap.wrap(field.description or "", 96)]
            lines.append(f"{indent}{key}: {json.dumps(values[key])}")
    return "\n".join(lines) + "\n"


def parameters_page() -> str:
    sections = []
    cells: dict[str, str] = {}
    for name, block, fields in _blocks():
        values, schema = block.model_dump(mode="json"), block.model_json_schema()["properties"]
        own = {
            key: f"`{json.dumps(values[key])}` | {_allowed(schema[key])} | {field.description}"
            for key, field in fields.items()
        }
        cells |= {f"{name}.{key}".lstrip("."): text for key, text in own.items()}
        sections.append(_section(f"`{name}`" if name else "Top level", inspect.getdoc(block), own))
    most_used = {key: cells[key] for key in _MOST_USED}
    first = _section("The most used", "Most runs need no others.", most_used)
    return "\n".join([_INTRODUCTION, first, *sections])


def _section(heading: str, text: str | None, cells: dict[str, str]) -> str:
    rows = [f"| `{key}` | {rest} |" for key, rest in cells.items()]
    table = ["| Key | Default | Allowed | Meaning |", "|---|---|---|---|", *rows]
    return "\n".join([f"## {heading}", "", text or "", "", *table, ""])


def _allowed(schema: dict[str, Any]) -> str:
    schema = schema.get("anyOf", [schema])[0]
    schema = schema.get("items", schema)
    bounds = [f"{sign} {schema[key]:.12g}" for key, sign in _BOUNDS.items() if key in schema]
    return ", ".join(map(str, schema.get("enum", bounds)))


if __name__ == "__main__":
    write_text(Path("conf/base/parameters.yml"), parameters_file())
    write_text(Path("docs/parameters.md"), parameters_page())
