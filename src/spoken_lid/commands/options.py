"""Options that several commands share."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import click

from spoken_lid.errors import ParameterError
from spoken_lid.formats import option_values
from spoken_lid.formats.language_codes import CODES


def split_commas(
    _context: click.Context, _option: click.Parameter, texts: Sequence[str]
) -> list[str] | None:
    return option_values.split_commas(texts) if texts else None


def parse_value(key: str, text: str) -> Any:
    """The settings convert text themselves, so only null and [lists] need reading here."""
    text = text.strip()
    if text.lower() == "null" or (
        text.lower() == "none" and not key.endswith(("weighting", "normalisation"))
    ):
        return None
    if text.startswith("[") and text.endswith("]"):
        return [parse_value(key, item) for item in text[1:-1].split(",") if item.strip()]
    return int(text) if re.fullmatch(r"[1-9]\d*", text) else text


def _parse_pairs(
    _context: click.Context, _option: click.Parameter, texts: Sequence[str]
) -> dict[str, Any]:
    pairs = {}
    for text in texts:
        # A comma starts a new pair only before a key, so values may hold commas.
        for pair in re.split(r",(?=\s*[\w.]+\s*[=:])", text.rstrip(", ")):
            key, equals, value = (part.strip() for part in pair.partition("="))
            if not equals or not key:
                raise click.BadParameter(f"{pair!r} is not KEY=VALUE")
            pairs[key] = parse_value(key, value)
    return pairs


def _parse_priors(_context: click.Context, _option: click.Parameter, texts: Sequence[str]) -> Any:
    try:
        return option_values.parse_priors(texts)
    except ParameterError as error:
        raise click.BadParameter(str(error)) from None


def candidates(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that `Recognizer.identify` has as keywords of the same names."""
    for option in (
        click.option(
            "--unknown-prior",
            type=click.FloatRange(0, 1, max_open=True),
            metavar="P",
            help="How likely speech is to be in none of the candidates.  "
            "[default: the model's own, from 0.2 down; 0.6 if unknown is listed]",
        ),
        click.option("--closed-set", is_flag=True, help='Never answer "unknown".'),
        click.option(
            "--priors",
            multiple=True,
            callback=_parse_priors,
            metavar="en=0.7,de=0.3|flat",
            help="Weight the candidates, or give each the same chance.",
        ),
        click.option(
            "--languages",
            multiple=True,
            callback=split_commas,
            metavar="en,de",
            help='The only candidates, as codes or names. Add "unknown" for any other language.',
        ),
    ):
        command = option(command)
    return command


def _parse_part(
    _context: click.Context, option: click.Parameter, text: str | None
) -> int | str | None:
    if text is None or (text, option.name) == ("mix", "channel"):
        return None
    if text.isdecimal():
        return int(text)
    if text != "each":
        raise click.BadParameter("give a number from 0, or each")
    return text


def reading(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say which part of each file to hear, and how."""
    for option in (
        click.option(
            "--encoding",
            type=click.Choice(["s16le", "f32le", "mulaw", "alaw"]),
            help="Of headerless audio.",
        ),
        click.option("--rate", type=click.IntRange(1), metavar="HZ", help="Of headerless audio."),
        click.option(
            "--track",
            callback=_parse_part,
            metavar="N|each",
            help="One audio track, counted from 0, or each in turn.  [default: the file's default]",
        ),
        click.option(
            "--channel",
            callback=_parse_part,
            metavar="N|each",
            help="One channel, counted from 0, or each in turn.  [default: mix them]",
        ),
    ):
        command = option(command)
    return command


codes = click.option(
    "--codes",
    type=click.Choice(CODES),
    help="Spell the languages as Whisper does, or in ISO's three letters.",
)
params = click.option(
    "--params",
    multiple=True,
    callback=_parse_pairs,
    metavar="KEY=VALUE,...",
    help="Parameters, such as ensemble.strategy=ovo.",
)
env = click.option(
    "--env", metavar="NAME", help="A preset (paper, callfriend) or a folder of settings."
)
system = click.option(
    "--system",
    "systems",
    multiple=True,
    callback=split_commas,
    metavar="NAME[,NAME...]",
    help="A system such as ppr_vsm or encoder_vsm; several are fused.",
)
workers = click.option("--workers", type=click.IntRange(1), help="Threads.  [default: one a core]")
device = click.option(
    "--device", default="cpu", show_default=True, metavar="cpu|cuda", help="Where to compute."
)
phones = click.option(
    "--phones",
    multiple=True,
    metavar="FILE",
    help="For a model trained on imported phone strings: an MLF, CTM or folder a recognizer.",
)
