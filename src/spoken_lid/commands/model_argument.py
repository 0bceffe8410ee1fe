"""Telling the model from the audio, among the arguments of ``identify``."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from spoken_lid.errors import AudioError, ModelError, ParameterError
from spoken_lid.recognition.ready import DEFAULT_MODEL, READY_MODELS


def split_model(arguments: Sequence[str], *, headerless: bool) -> tuple[str, list[str]]:
    """The model and the audio in ``[MODEL] AUDIO...``.

    The first of several arguments is the model unless it is plainly audio or a stray file among it.
    A mistyped or damaged model thus stops the command, and the default never answers in its place.
    """
    first, *rest = arguments
    if is_model(first) and (rest or not _is_folder(first)):
        if not rest:
            raise ParameterError(f"{first} is a model; give the audio to identify after it")
        return first, rest
    if misplaced := next((each for each in rest if is_model(each) and not _is_folder(each)), None):
        raise ParameterError(f"{misplaced} is a model, so it must come before the audio")
    if rest and not _is_audio(first, rest[0], headerless):
        if not Path(first).exists():
            return first, rest
        if not _is_stray(Path(first), arguments):
            raise ModelError(
                f"{first}: not a spoken-lid model, or a damaged one; if you meant it as audio, "
                f"put the model's name before it, such as {DEFAULT_MODEL}"
            )
    return DEFAULT_MODEL, list(arguments)


def _is_stray(file: Path, arguments: Sequence[str]) -> bool:
    """Whether a file has the name of a text or a picture, or came with its whole folder."""
    from spoken_lid.audio.folders import text_and_picture_suffixes

    if file.suffix.lower() in text_and_picture_suffixes():
        return True
    return file.is_file() and set(file.parent.glob("[!.]*")) <= set(map(Path, arguments))


def _is_folder(argument: str) -> bool:
    return os.path.isdir(argument)  # noqa: PTH112 (Path's raises for what it may not look at)


def is_model(argument: str) -> bool:
    from spoken_lid.core.storage import is_stored

    if argument in READY_MODELS or argument.lower().endswith(".model"):
        return True
    with suppress(OSError):  # what cannot be read is reported in its turn
        return is_stored(argument)
    return False


def _is_audio(argument: str, following: str, headerless: bool) -> bool:
    from spoken_lid.audio.decoders import AUDIO_SUFFIXES, RAW_SUFFIXES
    from spoken_lid.audio.recording import Recording
    from spoken_lid.formats.tables import is_manifest

    path = Path(argument)
    if argument == "-" or path.suffix.lower() in AUDIO_SUFFIXES | RAW_SUFFIXES:
        return True
    if _is_folder(argument) or path.is_fifo() or is_manifest(argument):
        return True
    if headerless and path.suffix and path.suffix == Path(following).suffix:
        return True
    with suppress(AudioError), Recording(argument).open():
        return True
    return False
