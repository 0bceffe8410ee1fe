"""Recordings with their phone transcripts, as material for training recognizers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spoken_lid.audio import source_digest
from spoken_lid.audio.recording import Recording
from spoken_lid.core.arrays import Array
from spoken_lid.core.storage import Stored
from spoken_lid.errors import CorpusError
from spoken_lid.formats.labels import LabelIndex, PhoneString, parse_phones
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.systems.cepstra import SAMPLE_RATE

if TYPE_CHECKING:
    import pandas as pd

MAX_UNTIMED_SECONDS = 300
_PIECE_SECONDS = 15.0
_LONGEST_GAP_SECONDS = 0.1


class Piece(NamedTuple):
    """A stretch short enough to align."""

    samples: Array
    labels: list[str] | None
    boundaries: Array | None = None
    """(labels + 1,) seconds into the piece."""


@dataclass
class Transcript(Stored):
    """A recording of the recognizers' corpus. Self-training needs no ``labels``."""

    recording: Recording
    digest: str
    language: str
    fold: int
    labels: list[str] | None
    times: Array | None

    def pieces(self) -> Iterator[Piece]:
        if self.labels is not None and self.times is not None:
            yield from self._timed_pieces(self.labels, self.times)
            return
        parts = (speech.at(SAMPLE_RATE) for speech in self.recording.sessions(AudioSettings()))
        if self.labels is None:
            yield from (Piece(samples, None) for samples in parts)
        elif len(samples := np.concatenate([np.empty(0, np.float32), *parts])):
            if len(samples) > MAX_UNTIMED_SECONDS * SAMPLE_RATE:
                raise CorpusError(
                    f"{self.recording.name}: a transcript without times may cover at most "
                    f"{MAX_UNTIMED_SECONDS} s of speech; give times, or shorter stretches"
                )
            yield Piece(samples, self.labels)

    def _timed_pieces(self, labels: list[str], times: Array) -> Iterator[Piece]:
        """Runs of phones without a gap. Their times count from the start of the file."""
        samples = self.recording.samples(SAMPLE_RATE)
        times = times - (self.recording.start or 0)
        middles = times.mean(axis=1)
        rows = np.flatnonzero((middles >= 0) & (middles < len(samples) / SAMPLE_RATE))
        times = times[rows].clip(0, len(samples) / SAMPLE_RATE)
        is_cut = times[1:, 0] - times[:-1, 1] > _LONGEST_GAP_SECONDS
        is_cut |= np.diff(times[:, 0] // _PIECE_SECONDS) > 0
        for first, last in pairwise(
            [0, *np.flatnonzero(is_cut) + 1, len(rows)] if len(rows) else []
        ):
            edges = np.append(times[first:last, 0], times[last - 1, 1])
            piece = samples[round(edges[0] * SAMPLE_RATE) : round(edges[-1] * SAMPLE_RATE)]
            yield Piece(piece, [labels[row] for row in rows[first:last]], edges - edges[0])


def check_one_owner(
    owners: dict[int, str], string: PhoneString, path: str, index: LabelIndex
) -> None:
    """Labels are found by file name, so en/1.wav and de/1.wav might both claim the same ones."""
    if (owner := owners.setdefault(id(string), path)) != path:
        raise CorpusError(
            f"{owner} and {path} match the same labels in {index.path}; "
            "rename one, or put their folders in the labels' names"
        )


def read_transcripts(
    rows: "pd.DataFrame", labels_path: str | None, *, with_labels: bool
) -> list[Transcript]:
    """The rows that have a transcript or, not ``with_labels``, all of them.

    ``rows`` is a manifest with a column ``fold``.
    """
    index = LabelIndex(labels_path) if labels_path and with_labels else None
    transcripts = []
    owners: dict[int, str] = {}
    described = zip(
        Recording.from_manifest(rows), rows["language"], rows["fold"], rows["phones"], strict=True
    )
    for recording, language, fold, cell in described:
        path, string = recording.name, None
        if with_labels:
            string = parse_phones(cell, path, recording.channel)
            if string is None and index and (string := index.find(path, recording.channel)):
                check_one_owner(owners, string, path, index)
            if string is None or not string.labels:
                continue
        labels, times = (string.labels, string.times) if string else (None, None)
        transcripts.append(
            Transcript(recording, source_digest(path), language, fold, labels, times)
        )
    if index and not transcripts:
        raise CorpusError(
            f"recognizers.labels: {labels_path} names none of the training recordings"
        )
    return transcripts
