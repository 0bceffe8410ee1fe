"""Commands that show what a phonotactic model hears, and why it decides as it does."""

from pathlib import Path

import click

from spoken_lid.commands import options
from spoken_lid.commands.identify import load_recognizer
from spoken_lid.errors import ParameterError


@click.command()
@click.argument("model")
@click.argument("audio", required=False)
@click.option("--language", help="Explain this language, in place of all or of the one identified.")
@click.option(
    "--top", default=10, show_default=True, type=click.IntRange(1), help="N-grams to list."
)
@options.phones
def explain(
    model: str, audio: str | None, language: str | None, top: int, phones: tuple[str, ...]
) -> None:
    """List the n-grams that mark each language, or that decided one recording."""
    from spoken_lid.explanation import explain_language, explain_recording

    recognizer = load_recognizer(model, phones, decodes=audio is not None)
    if audio is not None:
        explanations = explain_recording(recognizer, audio, language=language, top=top)
    else:
        names = [language] if language else recognizer.languages
        explanations = [
            each for name in names for each in explain_language(recognizer, name, top=top)
        ]
    click.echo("\n\n".join(map(str, explanations)))


@click.command()
@click.argument("model")
@click.argument("audio", nargs=-1, required=True)
@click.option("--out", type=Path, metavar="FOLDER", help="Write a file for each recognizer here.")
@click.option(
    "--format", "kind", type=click.Choice(["mlf", "ctm", "rec"]), default="mlf", show_default=True
)
@click.option("--recognizer", "only", metavar="NAME", help="Decode with this recognizer alone.")
@click.option("--channel", type=click.IntRange(0), help="One channel, counted from 0.")
def tokenize(
    model: str,
    audio: tuple[str, ...],
    out: Path | None,
    kind: str,
    only: str | None,
    channel: int | None,
) -> None:
    """Write the phone strings that a model's recognizers hear.

    MODEL is a phonotactic model, or a folder of Brno's models. Without --out, one recognizer's
    strings go to standard output.
    """
    from spoken_lid.audio.recording import Recording
    from spoken_lid.core.files import write_text
    from spoken_lid.formats import labels
    from spoken_lid.recognition.transcription import Transcriber

    transcriber = Transcriber.load(model)
    names = [name for name in transcriber.names if only in (None, name)]
    paths = options.expand_folders(audio)
    if not names or (not out and len(names) > 1):
        raise ParameterError(
            f"give --out FOLDER, or --recognizer with one of {', '.join(transcriber.names)}"
        )
    if kind == "rec" and not out and len(paths) > 1:
        raise ParameterError("--format rec needs --out for several recordings")
    stems = [Path(path).stem for path in paths]
    if len(set(stems)) < len(stems):
        repeated = next(stem for stem in stems if stems.count(stem) > 1)
        twins = [path for path in paths if Path(path).stem == repeated]
        raise ParameterError(
            f"labels go by file name, which {twins[0]} and {twins[1]} share; tokenize them apart"
        )
    heard = [transcriber.transcribe(Recording(path, channel=channel)) for path in paths]
    side = -1 if channel is None else channel
    for name in names:
        strings = {
            labels.LabelKey(stem, side): each[name] for stem, each in zip(stems, heard, strict=True)
        }
        plain = "".join(c if c.isalnum() or c in "+-_" else "_" for c in name)
        if kind == "rec":
            suffix = "" if channel is None else f"_{chr(ord('A') + channel)}"
            texts = {
                f"{plain}/{key.name}{suffix}.rec": labels.format_rec(s)
                for key, s in strings.items()
            }
        else:
            texts = {
                f"{plain}.{kind}": (labels.format_mlf if kind == "mlf" else labels.format_ctm)(
                    strings
                )
            }
        for file, text in texts.items():
            if out:
                write_text(out / file, text)
            else:
                click.echo(text, nl=False)
