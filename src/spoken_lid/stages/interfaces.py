"""The three stages that a system joins: front end, vectorizer and scorer.

Each is a dataclass whose fields are its settings. ``fit`` learns the fields that end in an
underscore. All are `Stored`, and training and identification run the same objects.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array, Matrix
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.storage import Stored
from spoken_lid.stages.session_table import SessionTable

if TYPE_CHECKING:
    import pandas as pd


class FrontEnd(Stored, ABC):
    """Speech to records. This is the slow stage, so its fit and its records are cached.

    The cache key of the fit is the unfitted object and the sessions; that of a record is the
    fitted object and the session. Read any outside file in the constructor, so that both see it.
    """

    def with_corpus(self, sessions: "pd.DataFrame") -> Self:
        """Read what comes with the table of sessions, such as transcripts, before the fit."""
        return self

    def fit(self, sessions: SessionTable) -> Self:
        """Learn from the original (not augmented) sessions of the train split."""
        return self

    @abstractmethod
    def transform(self, batch: Sequence[Speech]) -> list[Record]:
        """One record per session. A session is between 0.1 s and about 45 s long."""

    def outside_inputs(self) -> list[object]:
        """What else decides a record, such as a file's digest or the precision on this machine.

        The cache key already covers the fields, the source code and the device.
        """
        return []

    def without_fold(self, fold: int) -> Self:
        """The front end that makes the records of this fold's train sessions.

        One that has seen the labels would flatter those sessions, so it returns a variant with
        the same meaning of every dimension but estimated from the other folds.
        """
        return self

    def for_identification(self, consumers: Sequence[Stored]) -> Self:
        """This front end less whatever these fitted vectorizers and scorers do not need."""
        return self


class Vectorizer(Stored, ABC):
    """Records to fixed-length vectors."""

    def fit(self, records: Records, sessions: SessionTable) -> Self:
        """Learn from the train split, augmented copies included."""
        return self

    @abstractmethod
    def transform(self, records: Sequence[Record]) -> Matrix:
        """(sessions, dimensions) float32, dense or CSR, with rows of about unit length."""


class Scorer(Stored, ABC):
    """Records or vectors to one score a class, on the scale of a log-likelihood."""

    absolute: ClassVar[bool] = False
    """Whether a class's score means something alone, so that all are low for an unknown language.

    Most scorers only compare the classes with each other.
    """

    @abstractmethod
    def fit_score(self, records: Records, vectors: Matrix | None, sessions: SessionTable) -> Array:
        """Learn from every split but test, and return (sessions, classes) scores.

        No session of ``sessions.calibration_rows`` may be scored by a model that was fitted on
        its fold: use `cross_fit`.
        """

    @abstractmethod
    def score(self, records: Sequence[Record], vectors: Any) -> Array:
        """(sessions, classes) scores for new speech."""


class GrowingScorer(Scorer):
    """A scorer that can learn more speech, and more classes, without the speech that trained it."""

    @abstractmethod
    def grown(
        self, records: Sequence[Record], vectors: Any, sessions: SessionTable, boost: float = 0.0
    ) -> Self:
        """A copy that has also learnt these sessions, whose classes begin with the known ones.

        ``boost`` is the parameter ``grow.boost``.
        """
