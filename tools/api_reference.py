"""python -m tools.api_reference: write docs/api.md from the docstrings of the public API."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name

import spoken_lid
from spoken_lid import metrics
from spoken_lid.core.files import write_text

_INTRODUCTION = """\
# Python API

`make docs` writes this page from the docstrings. The pages on [identifying](identify.md#python),
[archives](archive.md#python), [live audio](listen.md#python) and [training](train.md#python) have
examples. A class such as `AudioSettings` has the fields of its block of
[parameters](parameters.md). What the manual does not show may change in any release."""

# The names under each heading, as they follow "spoken_lid.", with the functions first.
SECTIONS = {
    "The package": sorted(
        spoken_lid.__all__, key=lambda name: (name.endswith("Error"), name.swapcase())
    ),
    "What those return": [
        "recognition.timeline.Span",
        "recognition.following.Follower",
        "recognition.listening.Listener",
        "archive.summary.Summary",
        "archive.audit.Audit",
        "archive.grouping.Groups",
    ],
    "Audio": [
        *("audio.probe", "audio.read_samples", "audio.read_blocks", "audio.read_sessions"),
        *("audio.augment", "audio.add_noise", "audio.telephone", "audio.SessionCutter"),
    ],
    "Corpora": ["corpora.read_corpus", "corpora.check_corpus", "demo.synthesise_corpus"],
    "Metrics": [f"metrics.{name}" for name in metrics.__all__ if name.islower()],
    "Reports": [
        *("reporting.keys.read_systems", "reporting.results.results_table"),
        *("reporting.results.format_results", "reporting.report.write_report"),
        "reporting.report.RunSummary",
    ],
    "Gaussian mixtures": ["gmm.fit_mixture", "gmm.Selector"],
}
_PREFACES = {
    "Audio": "``fields`` are those of `Recording`, such as ``channel``, ``start`` and ``end``.",
    "Metrics": inspect.cleandoc(metrics.__doc__),
}
# Members that serve the rest of the package, and not its users.
_INTERNAL = {
    "Identification": {"has_dialects"},
    "Recording": {
        "from_manifest",
        "probe",
        "seekable_seconds",
        "sessions",
        "blocks",
        "open",
        "stretch",
    },
    "Summary": {"filter", "sorter", "add"},
    **{name: {"__init__"} for name in ("Recognizer", "Follower", "Listener")},
}


def api_page() -> str:
    blocks = [_INTRODUCTION]
    for heading, names in SECTIONS.items():
        blocks += [f"## {heading}", _PREFACES.get(heading, "")]
        for name in names:
            path = f"spoken_lid.{name}"
            if inspect.isclass(thing := resolve_name(path)):
                blocks += [f"### `{path}`", *_class(thing)]
            else:
                blocks += _function(path, thing)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _class(cls: type) -> Iterator[str]:
    """Its docstring, a table of its fields and properties, and then its methods."""
    hidden, fields, methods = _INTERNAL.get(cls.__name__, set()), [], []
    # Python keeps no docstring of a field, so those are read from the source. Its type stands in
    # where it has none.
    for member, after in pairwise([*_source_tree(cls).body, None]):
        if isinstance(member, ast.AnnAssign) and member.target.id not in hidden:
            kind = f"`{ast.unparse(member.annotation)}`".replace("|", "\\|")
            text = after.value.value if isinstance(after, ast.Expr) else kind
            fields.append((member.target.id, text))
        elif isinstance(member, ast.FunctionDef) and (name := member.name) not in hidden:
            if name == "__init__":
                methods += _function(cls.__name__, cls.__init__)
            elif name.startswith("_"):
                continue
            elif isinstance(method := getattr(cls, name), property):
                fields.append((name, method.__doc__ or ""))
            else:
                methods += _function(f"{cls.__name__}.{name}", method)
    yield from (*_docstring(cls), _table("Field", fields), *methods)


def _function(name: str, function: Callable) -> Iterator[str]:
    """Its signature and docstring. The arguments' types are left out, as most are aliases."""
    arguments = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    call = textwrap.fill(f"{name}{inspect.Signature(arguments)}", 88, subsequent_indent="    ")
    returns = ast.unparse(_source_tree(function).returns).strip("'")
    arrow = "" if returns == "None" else f" -> {returns}"
    yield from (f"```python\n{call}{arrow}\n```", *_docstring(function))


def _source_tree(thing: Callable) -> ast.ClassDef | ast.FunctionDef:
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def _docstring(thing: Callable) -> Iterator[str]:
    """Its text, and a table of any NumPy-style parameters. The other pages have the examples."""
    text, *parts = re.split(r"\n\n(\w+)\n-+\n", ast.get_docstring(_source_tree(thing)) or "")
    parameters = dict(zip(parts[::2], parts[1::2], strict=True)).get("Parameters", "")
    yield from (text, _table("Argument", re.findall(r"^(\w+)((?:\n .*)+)", parameters, re.M)))


def _table(heading: str, rows: list[tuple[str, str]]) -> str:
    lines = [f"| `{name}` | {' '.join(text.split())} |" for name, text in rows]
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *lines]) if rows else ""


if __name__ == "__main__":
    write_text(Path("docs/api.md"), api_page())
