"""Commands that show what a phonotactic model hears, and why it decides as it does."""

from functools import partial
from pathlib import Path

import click

from spoken_lid.commands import options
from spoken_lid.errors import CorpusError, ParameterError
from spoken_lid.formats.text import printable
from spoken_lid.recognition.ready import load_recognizer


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
    """List the n-grams that mark each language, or one recording."""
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
@click.option("--overwrite", is_flag=True, help="Replace files in --out that are not our own.")
def tokenize(
    model: str,
    audio: tuple[str, ...],
    out: Path | None,
    kind: str,
    only: str | None,
    channel: int | None,
    overwrite: bool,
) -> None:
    """Write the phone strings that a model's recognizers hear.

    MODEL is a phonotactic model, or a folder of Brno's models. Without --out, one recognizer's
    strings go to standard output.
    """
    from spoken_lid.archive.collection import Files
    from spoken_lid.audio.recording import Recording
    from spoken_lid.core.files import check_destination, write_text
    from spoken_lid.formats import labels
    from spoken_lid.recognition.transcription import Transcriber

    transcriber = Transcriber.load(model)
    names = [name for name in transcriber.inventories if only in (None, name)]
    found = [Files(each) for each in audio]
    paths = [path for each in found for path in each.paths]
    if faults := [": ".join(pair) for each in found for pair in each.unreadable.items()]:
        raise CorpusError("; ".join(faults))
    if not names or (not out and len(names) > 1):
        raise ParameterError(
            f"give --out FOLDER, or --recognizer with one of {', '.join(transcriber.inventories)}"
        )
    if kind == "rec" and not out and len(paths) > 1:
        raise ParameterError("--format rec needs --out for several recordings")
    stems = [printable(Path(path).stem) for path in paths]
    if len(set(stems)) < len(stems):
        repeated = next(stem for stem in stems if stems.count(stem) > 1)
        twins = [path for path in paths if Path(path).stem == repeated]
        raise ParameterError(
            f"labels go by file name, which {twins[0]} and {twins[1]} share; tokenize them apart"
        )
    keys = [labels.LabelKey(stem, -1 if channel is None else channel) for stem in stems]
    files = {name: labels.label_files(name, keys, kind) for name in names}
    for name in names if out else []:
        is_ours = partial(labels.is_our_file, kind=kind, phones=transcriber.inventories[name])
        for file in files[name]:
            check_destination(
                Path(out or "", file), replaceable=Path.exists if overwrite else is_ours
            )
    heard = {
        key: transcriber.transcribe(Recording(path, channel=channel))
        for key, path in zip(keys, paths, strict=True)
    }
    for name in names:
        for file, own in files[name].items():
            text = labels.format_labels({key: heard[key][name] for key in own}, kind)
            if out:
                write_text(out / file, text)
            else:
                click.echo(text, nl=False)
