"""The recordings that a page lists: how each is named, and where its player finds the audio.

People send reports on, so by default a page holds no audio, no full path and no speaker's name.
Its players point into a hidden folder beside it, which holds links to the recordings.
"""

import base64
import io
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import soundfile

from spoken_lid.audio import file_of
from spoken_lid.audio.recording import Recording
from spoken_lid.core.files import AnyPath, atomic_path
from spoken_lid.core.storage import fingerprint
from spoken_lid.errors import AudioError
from spoken_lid.parameters.report import ReportSettings
from spoken_lid.reporting.trials import text_column

AUDIO_FOLDER = ".spoken-lid/audio"
PLAYERS = 200  # in one table; excerpts take time to make, and browsers slow down

_BROWSER_SUFFIXES = (".aac", ".flac", ".m4a", ".mp3", ".mp4", ".oga", ".ogg", ".opus", ".webm")
_EXCERPT_SUFFIX = "-excerpt.mp3"
_EXCERPT_SECONDS = 30
_EXCERPT_RATE = 16000


class Entry(NamedTuple):
    """One recording as a page shows it."""

    name: str
    speaker: str
    source: str
    """The address of its audio, or "" if there is none to play."""
    row: dict[Any, Any]


@dataclass
class Playlist:
    """Describes recordings for a page, and then makes the files that their players need."""

    corpus: AnyPath | None = None
    settings: ReportSettings = field(default_factory=ReportSettings)
    _files: dict[str, Recording] = field(default_factory=dict, init=False)
    _speakers: dict[str, int] = field(default_factory=dict, init=False)

    def add(self, rows: pd.DataFrame) -> list[Entry]:
        """An entry for each row of a manifest, and audio for the first `PLAYERS` of them.

        Speakers are numbered as they first appear.
        """
        places = rows.reindex(columns=["channel", "start", "end", "audio_track"])
        places = places.fillna({"channel": -1}).astype({"channel": int})
        places = places.assign(path=text_column(rows, "path"), pieces=text_column(rows, "pieces"))
        entries: list[Entry] = []
        recordings, records = Recording.from_manifest(places), rows.to_dict("records")
        speakers = text_column(rows, "speaker")
        for recording, speaker, row in zip(recordings, speakers, records, strict=True):
            name = str(recording.source)
            if not self.settings.show_names:
                name = self._within_corpus(name)
                if speaker:
                    number = self._speakers.setdefault(speaker, len(self._speakers) + 1)
                    name, speaker = _without_speaker(name, speaker, number), str(number)
            source = self._source(recording) if len(entries) < PLAYERS else ""
            entries.append(Entry(name + _part(recording), speaker, source, row))
        return entries

    def save(self, page: AnyPath) -> None:
        """Fill the hidden folder beside a page: a link, or else an excerpt, for each recording."""
        for name, recording in self._files.items():
            file = Path(page).parent / AUDIO_FOLDER / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if not name.endswith(_EXCERPT_SUFFIX):
                with suppress(OSError):  # it is there already, or this disk cannot hold links
                    file.symlink_to(Path(str(recording.source)).absolute())
            else:
                with suppress(AudioError), atomic_path(file) as scratch:
                    scratch.write_bytes(_excerpt(recording))

    def _within_corpus(self, path: str) -> str:
        """The path below the corpus's folder, or else just its file and folder."""
        if self.corpus is not None:
            root = Path(self.corpus).expanduser().absolute()
            with suppress(ValueError):
                return PurePath(path).relative_to(root if root.is_dir() else root.parent).as_posix()
        return "/".join(PurePath(path).parts[-2:])

    def _source(self, recording: Recording) -> str:
        path = Path(str(recording.source))
        try:
            if self.settings.embed_audio:
                return "data:audio/mpeg;base64," + base64.b64encode(_excerpt(recording)).decode()
            name = fingerprint(repr(recording), file_of(path).stat().st_mtime_ns)[:16]
            name += path.suffix.lower() if _plays_in_a_browser(recording) else _EXCERPT_SUFFIX
        except (AudioError, OSError):
            return ""
        self._files[name] = recording
        return f"{AUDIO_FOLDER}/{name}"


def _without_speaker(path: str, speaker: str, number: int) -> str:
    """Folders and files are often named after their speaker. A bare number names nobody."""
    if not any(letter.isalpha() for letter in speaker):
        return path
    words = r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", speaker)))
    return re.sub(rf"(?i)(?<![^\W\d_]){words}(?![^\W\d_])", f"[speaker {number}]", path)


def _part(recording: Recording) -> str:
    channel = "" if recording.channel is None else f", channel {recording.channel} (from 0)"
    start, end = recording.start or 0, f" to {recording.end:.1f}" if recording.end else ""
    return channel + (f", from {start:.1f}{end} s" if start or end else "")


def _plays_in_a_browser(recording: Recording) -> bool:
    """A browser cannot choose a channel or a track, and keeps to a stretch only at first."""
    suffix = PurePath(str(recording.source)).suffix.lower()
    if recording.channel is not None or recording.start or recording.end:
        return False
    with recording.open() as stream:
        if len(stream.track_names) > 1:
            return False
    if suffix == ".wav":  # which may hold a codec such as GSM
        with suppress(soundfile.SoundFileError):
            return soundfile.info(recording.source).subtype.startswith(
                ("PCM", "FLOAT", "ULAW", "ALAW")
            )
    return suffix in _BROWSER_SUFFIXES


def _excerpt(recording: Recording) -> bytes:
    """The start of a recording, as MP3."""
    end = min(recording.end or np.inf, (recording.start or 0) + _EXCERPT_SECONDS)
    samples = replace(recording, end=end).samples(_EXCERPT_RATE)
    soundfile.write(file := io.BytesIO(), samples.clip(-1, 1), _EXCERPT_RATE, format="MP3")
    return file.getvalue()
