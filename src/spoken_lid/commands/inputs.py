"""From the arguments of ``identify`` to a model and a list of recordings."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spoken_lid.errors import AudioError, CorpusError, ModelError, ParameterError
from spoken_lid.recognition.ready import DEFAULT_MODEL, READY_MODELS

if TYPE_CHECKING:
    from spoken_lid.audio.recording import Recording

logger = logging.getLogger(__name__)

EACH = "each"


def split_model(arguments: Sequence[str], *, headerless: bool) -> tuple[str, list[str]]:
    """The model and the audio in ``[MODEL] AUDIO...``.

    The first of several arguments is the model unless it is plainly audio. A mistyped or damaged
    model thus stops the command, and the default model never answers in its place.
    """
    first, *rest = arguments
    if _is_model(first) and (rest or not _is_folder(first)):
        if not rest:
            raise ParameterError(f"{first} is a model; give the audio to identify after it")
        return first, rest
    if misplaced := next((each for each in rest if _is_model(each) and not _is_folder(each)), None):
        raise ParameterError(f"{misplaced} is a model, so it must come before the audio")
    if rest and not _is_audio(first, rest[0], headerless):
        if not Path(first).exists():
            return first, rest
        raise ModelError(
            f"{first}: not a spoken-lid model, or a damaged one; if you meant it as audio, "
            f"name the model before it: spoken-lid identify {DEFAULT_MODEL} AUDIO..."
        )
    return DEFAULT_MODEL, list(arguments)


def _is_folder(argument: str) -> bool:
    return os.path.isdir(argument)  # noqa: PTH112 (Path's raises for what it may not look at)


def _is_model(argument: str) -> bool:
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


@dataclass(frozen=True)
class Selection:
    """What to hear of each file."""

    channel: int | str | None
    """A number, `EACH`, or None to mix them."""
    track: int | str | None
    """A number, `EACH`, or None for the default one."""
    rate: int | None
    encoding: str | None
    """Of headerless audio, like ``rate``."""
    refuse_empty: bool = True
    """Whether a folder with no audio stops the command, or is only one more error."""

    def __post_init__(self) -> None:
        if self.encoding and not self.rate:
            raise ParameterError(
                "--encoding needs --rate, since headerless audio does not state it"
            )

    def search(self, arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
        """The files that these are or hold, and why each unreadable folder could not be read."""
        from spoken_lid.audio import find_audio

        if arguments.count("-") > 1:
            raise ParameterError("standard input can be read only once")
        paths: list[str] = []
        unreadable: dict[str, str] = {}
        for argument in arguments:
            if not _is_folder(argument):
                paths.append(argument)
                continue
            found = find_audio(argument, headerless=bool(self.encoding))
            if not found.files and not found.unreadable:
                if self.refuse_empty:
                    raise CorpusError(f"{argument} holds no audio files")
                unreadable[argument] = "it holds no audio files"
            if count := found.passed_over:
                others = "1 file that is" if count == 1 else f"{count:,} files that are"
                logger.info("%s: passed over %s not audio.", argument, others)
            paths += map(str, found.files)
            unreadable |= {str(path): cause for path, cause in found.unreadable.items()}
        return paths, unreadable

    def recordings(self, whole: "Recording") -> Iterator["Recording"]:
        """The chosen tracks and channels of a file. Any that it names itself come first."""
        from spoken_lid.audio.sources import is_rereadable
        from spoken_lid.recognition.sources import in_memory

        whole = replace(
            whole,
            sample_rate=whole.sample_rate or self.rate,
            encoding=whole.encoding or self.encoding,
        )
        with suppress(OSError):  # reported in its turn
            if EACH in (self.channel, self.track) and not is_rereadable(whole.source):
                whole = replace(whole, source=in_memory(whole.source))
        for track in _choose(whole, "track", self.track):
            yield from _choose(track, "channel", self.channel)


def _choose(recording: "Recording", part: str, choice: int | str | None) -> list["Recording"]:
    """The recording with its "track" or "channel" set to the choice, or to each in turn."""
    if choice is None or getattr(recording, part) is not None:
        return [recording]
    numbers: Sequence[Any] = [choice]
    if choice == EACH:
        try:
            with recording.open() as stream:
                numbers = range(stream.channels if part == "channel" else len(stream.track_names))
        except AudioError:
            return [recording]  # its error is reported in its turn
    return [replace(recording, **{part: number}) for number in numbers]
