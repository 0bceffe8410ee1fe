"""The command that fetches what a model needs, ahead of its use."""

from pathlib import Path

import click

from spoken_lid.commands import options
from spoken_lid.recognition.ready import DEFAULT_MODEL


@click.command()
@click.argument("model", default=DEFAULT_MODEL)
@click.option(
    "--to",
    "folder",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    metavar="FOLDER",
    help="Also copy it all to this folder, for a machine with no network.",
)
@options.device
def download(model: str, folder: Path | None, device: str) -> None:
    """Fetch, check and prepare the encoders that a model needs.

    MODEL is a model file, or ready (the default), ready-fast or ready-best. With --to, set
    SPOKEN_LID_CACHE to the folder wherever the model is used; it can hold several models' encoders.
    """
    from spoken_lid.core.arrays import use_device
    from spoken_lid.core.files import refuse_url
    from spoken_lid.recognition.recognizer import Recognizer

    if folder:
        refuse_url(folder)
        folder = folder.expanduser().resolve()
        folder.mkdir(parents=True, exist_ok=True)
    with use_device(device):
        Recognizer.load(model).prepare(folder)
    where = f"wherever SPOKEN_LID_CACHE={folder}" if folder else "on this machine"
    click.echo(f"{model} now needs no network {where}")
