"""Phone strings that other recognizers made, in place of decoding."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from spoken_lid.audio import Speech, probe
from spoken_lid.core.storage import fingerprint
from spoken_lid.errors import AudioError, CorpusError, ParameterError
from spoken_lid.features.spectra import FRAME_SECONDS
from spoken_lid.formats.labels import LabelIndex, PhoneString, cached_index
from spoken_lid.systems.phones.decoder import Decoding
from spoken_lid.systems.phones.recognizers import PhoneRecognizers
from spoken_lid.systems.phones.transcripts import check_one_owner

if TYPE_CHECKING:
    import pandas as pd

MAX_PHONES = 1000


class MissingPhonesError(AudioError, CorpusError):
    """A recording has no phone string. That stops training, but not a batch of identification."""


class ImportedStrings(PhoneRecognizers, tag="imported_strings"):
    """One label file or folder a recognizer. A model keeps their phone lists, not their paths."""

    phones: dict[str, list[str]]
    sources: list[list[str]]
    corpus: str

    def __init__(self, paths: Sequence[str]) -> None:
        if not paths:
            raise ParameterError("recognizers.use=imported needs recognizers.strings")
        self._read(paths)
        self.phones, self.corpus = {}, ""
        for number, (path, index) in enumerate(zip(paths, self._indexes(), strict=True), 1):
            phones = sorted({label for each in index.strings.values() for label in each.labels})
            if not 0 < len(phones) <= MAX_PHONES:
                raise CorpusError(f"{path} has {len(phones)} labels; 1 to {MAX_PHONES} phones fit")
            self.phones[f"{number}-{Path(path).stem}"] = phones

    @property
    def inventories(self) -> dict[str, list[str]]:
        return self.phones

    def with_corpus(self, sessions: "pd.DataFrame") -> Self:
        for index in self._indexes():
            owners: dict[int, str] = {}
            for path, channel in sessions[["path", "channel"]].to_numpy():
                if string := index.find(path, channel):
                    check_one_owner(owners, string, path, index)
        # Strings are found by name, so the cache must know which audio bears which name.
        self.corpus = fingerprint(sessions["path"].tolist(), sessions["key"].tolist())
        return self

    def for_identification(self) -> Self:
        trimmed = copy.copy(self)
        trimmed.sources, trimmed.corpus = [], ""
        return trimmed

    def use(self, paths: Sequence[str]) -> None:
        """Take the strings of new recordings from these files, by name or else by order."""
        if len(paths) != len(self.phones):
            raise ParameterError(
                f"the model needs phone strings from {len(self.phones)} recognizers "
                f"({', '.join(self.phones)}): give one --phones file for each, in that order"
            )
        trained = [name.partition("-")[2] for name in self.phones]
        if len(set(trained)) == len(trained) and {Path(p).stem for p in paths} == set(trained):
            paths = sorted(paths, key=lambda path: trained.index(Path(path).stem))
        self._read(paths)

    def decode(self, speech: Speech, *, soft: bool) -> list[Decoding]:
        if not self.sources:
            self.use([])
        if speech.origin is None:
            raise MissingPhonesError("imported phone strings are found by name, so give a file")
        path, channel = speech.origin
        decodings = []
        for index, phones in zip(self._indexes(), self.phones.values(), strict=True):
            if (string := index.find(path, channel)) is None:
                raise MissingPhonesError(f"{path}: {index.path} has no phone string for it")
            decodings.append(_within(string, speech, path, phones))
        return decodings

    def _read(self, paths: Sequence[str]) -> None:
        self.sources = []
        for path in paths:
            strings = LabelIndex(path).strings.items()
            digest = fingerprint([(key, each.labels, each.times) for key, each in strings])
            self.sources.append([str(Path(path).absolute()), digest])

    def _indexes(self) -> list[LabelIndex]:
        return [cached_index(path, digest) for path, digest in self.sources]


def _within(string: PhoneString, speech: Speech, path: str, phones: list[str]) -> Decoding:
    """The known phones whose middles lie in the speech. Untimed ones are spread over the file."""
    times = string.times
    if times is None:
        edges = np.linspace(0, probe(path).seconds, len(string.labels) + 1)
        times = np.column_stack([edges[:-1], edges[1:]])
    inside = np.searchsorted(speech.spans.ravel(), times.mean(axis=1)) % 2 == 1
    numbers = {phone: number for number, phone in enumerate(phones)}
    kept = [row for row in np.flatnonzero(inside) if string.labels[row] in numbers]
    frames = np.append(0, np.diff(times[kept]).cumsum()) / FRAME_SECONDS
    return Decoding(np.array([numbers[string.labels[row]] for row in kept], int), frames.round())
