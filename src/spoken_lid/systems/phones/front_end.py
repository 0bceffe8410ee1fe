"""Parallel phone recognizers, and the n-gram counts of what they hear."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from spoken_lid.audio import Speech
from spoken_lid.core.cache import Record
from spoken_lid.core.storage import Stored
from spoken_lid.stages import FrontEnd
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.phones.decoder import Decoding
from spoken_lid.systems.phones.imported import ImportedStrings
from spoken_lid.systems.phones.ngrams import count_ngrams
from spoken_lid.systems.phones.recognizers import PhoneRecognizers

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class PhoneFrontEnd(FrontEnd, tag="phone_front_end"):
    """Records of n-gram counts up to ``order``: expected counts if ``soft``, else best-path."""

    sets: list[PhoneRecognizers]
    order: int
    soft: bool

    @property
    def inventories(self) -> dict[str, list[str]]:
        return {name: phones for each in self.sets for name, phones in each.inventories.items()}

    @property
    def reads_origin(self) -> bool:
        return any(isinstance(each, ImportedStrings) for each in self.sets)

    def with_corpus(self, sessions: "pd.DataFrame") -> Self:
        return replace(self, sets=[each.with_corpus(sessions) for each in self.sets])

    def fit(self, sessions: SessionTable) -> Self:
        return replace(self, sets=[each.fit(sessions) for each in self.sets])

    def without_fold(self, fold: int) -> Self:
        return replace(self, sets=[each.without_fold(fold) for each in self.sets])

    def for_identification(self, consumers: Sequence[Stored]) -> Self:
        return replace(self, sets=[each.for_identification() for each in self.sets])

    def decode(self, speech: Speech, *, soft: bool = False) -> list[Decoding]:
        return [decoding for each in self.sets for decoding in each.decode(speech, soft=soft)]

    def transform(self, batch: Sequence[Speech]) -> list[Record]:
        sizes = [len(phones) for phones in self.inventories.values()]
        return [
            count_ngrams(self.decode(each, soft=self.soft), sizes, self.order) for each in batch
        ]
