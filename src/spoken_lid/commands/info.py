"""The command that says what a model is."""

import json
import textwrap
from typing import Any

import click

from spoken_lid.recognition.ready import DEFAULT_MODEL


@click.command()
@click.argument("model", default=DEFAULT_MODEL)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def info(model: str, as_json: bool) -> None:
    """Show a model's languages, training speech and results.

    MODEL is a model file, or ready (the default), ready-fast or ready-best.
    """
    from spoken_lid.recognition.description import describe_model

    facts = describe_model(model)
    if as_json:
        click.echo(json.dumps(facts))
        return
    # The summary comes last, where it is still on the screen after a hundred languages.
    notes = [textwrap.fill(text, 100) for text in (facts["credit"], *facts["warnings"])]
    parts = [_languages(facts["support"]), _summary(facts), _results(facts["results"]), *notes]
    click.echo("\n\n".join(filter(None, parts)))


def _summary(facts: dict[str, Any]) -> str:
    seconds = facts["speech_seconds"]
    untested = sum(each["untested"] for each in facts["support"].values())
    trained = facts["date"] and f"{facts['date']}, on {_duration(seconds)} of speech"
    lines = {
        "Model": facts["model"],
        "Languages": f"{len(facts['languages'])}"
        + (f", {untested} of them untested" if untested else ""),
        "Systems": ", ".join(each for each in facts["systems"] if each not in facts["encoders"]),
        "Encoders": ", ".join(facts["encoders"]),
        "Trained": trained
        or "not recorded; train it again to keep its amount of speech and results",
        "Version": f"{facts['version']} (model format {facts['format']})",
    }
    return "\n".join(f"{heading + ':':<11}{text}" for heading, text in lines.items() if text)


def _languages(support: dict[str, dict[str, Any]]) -> str:
    """A line for each language, without the columns that are empty for all."""
    from spoken_lid.reporting.results import format_grid

    rows = [
        {
            "Language": language,
            "Name": each["name"] or "",
            "Dialects": ", ".join(each["dialects"]),
            "Speech": _duration(each["speech_seconds"]),
            "Right when held out": _share(each.get("accuracy"), each.get("clips")),
            "In another collection": _share(
                each.get("other_collection_accuracy"), each.get("other_collection_clips")
            ),
            "Note": "untested" if each["untested"] else "",
        }
        for language, each in support.items()
    ]
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    left = [
        at for at, heading in enumerate(headings) if heading in ("Language", "Name", "Dialects")
    ]
    table = format_grid([headings, *([row[each] for each in headings] for row in rows)], left=left)
    if any(each["speech_seconds"] == 0 for each in support.values()):
        table += "\nA language with no speech here rests on Whisper's knowledge only."
    return table


def _results(rows: list[dict[str, Any]]) -> str:
    import pandas as pd

    from spoken_lid.reporting.results import format_results
    from spoken_lid.reporting.trials import METRICS

    if not rows:
        return ""
    labels = {"system": "", "test_set": "", "duration": ""}
    counts = {"trials": 0, "out_of_set_trials": 0, "no_speech": 0}
    table = pd.DataFrame([labels | counts | row for row in rows])
    return format_results(table.astype({name: float for name in METRICS if name in table}))


def _duration(seconds: float | None) -> str:
    if not seconds:
        return "" if seconds is None else "none"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _share(accuracy: float | None, clips: float | None) -> str:
    return "" if accuracy is None or not clips else f"{accuracy:.0%} of {clips:.0f}"
