"""The command that follows live audio."""

import json
import sys
from io import BufferedReader
from typing import Any, cast

import click

from spoken_lid.commands import options
from spoken_lid.recognition.ready import DEFAULT_MODEL, load_recognizer

_READ_BYTES = 1 << 16


@click.command()
@click.argument("model", default=DEFAULT_MODEL)
@click.option("--rate", type=int, required=True, metavar="HZ", help="Samples a second.")
@click.option(
    "--encoding",
    type=click.Choice(["s16le", "f32le", "mulaw", "alaw"]),
    required=True,
    help="How each sample is coded.",
)
@click.option(
    "--until",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="P",
    help="End at the first answer with at least this probability, such as 0.95.",
)
@click.option(
    "--within",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="End after this much speech at the latest, with the best answer so far.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON on a terminal too.")
@options.candidates
@options.codes
@options.device
def listen(
    model: str,
    rate: int,
    encoding: str,
    until: float | None,
    within: float | None,
    as_json: bool,
    codes: str | None,
    device: str,
    **candidates: Any,
) -> None:
    """Tell the language of live audio, about every second.

    Standard input is raw mono samples. Each result is a line of JSON, or of words on a terminal.
    """
    from spoken_lid.core.arrays import use_device
    from spoken_lid.recognition.call import Call, warm_up

    if sys.stdin.isatty():
        raise click.UsageError("pipe raw samples to standard input")
    recognizer = load_recognizer(model)
    show = _in_words if sys.stdout.isatty() and not as_json else json.dumps
    with use_device(device):
        call = Call(recognizer.follow(rate, **candidates), encoding, until, within, codes)
        warm_up(recognizer.model)
        # Unlike read, read1 returns what has arrived without waiting for more.
        read = cast(BufferedReader, sys.stdin.buffer).read1
        while not call.decided_by and (data := read(_READ_BYTES)):
            call.add(data)
            for result in call.results():
                click.echo(show(result))
        for result in call.finish():
            click.echo(show(result))


def _in_words(result: dict[str, Any]) -> str:
    if result["language"] is None:
        return f"{result['seconds']:.1f} s\tno speech"
    words = "{seconds:.1f} s\t{language}\t{probability:.2f}\t".format(**result)
    ending = f"\tdecided by {result['decided_by']}" if result["decided_by"] else ""
    return words + (result["name"] or "") + ending
