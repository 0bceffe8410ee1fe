"""What every set of phone recognizers offers."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Self

from spoken_lid.audio import Speech
from spoken_lid.core.storage import Stored
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.phones.decoder import Decoding

if TYPE_CHECKING:
    import pandas as pd


class PhoneRecognizers(Stored, ABC):
    """Phone recognizers that run in parallel. The training methods are those of `FrontEnd`."""

    @property
    @abstractmethod
    def inventories(self) -> dict[str, list[str]]:
        """Each recognizer's name and phones."""

    @abstractmethod
    def decode(self, speech: Speech, *, soft: bool) -> list[Decoding]:
        """One decoding a recognizer, with posteriors if ``soft``."""

    def with_corpus(self, sessions: "pd.DataFrame") -> Self:
        return self

    def fit(self, sessions: SessionTable) -> Self:
        return self

    def without_fold(self, fold: int) -> Self:
        return self

    def for_identification(self) -> Self:
        return self
