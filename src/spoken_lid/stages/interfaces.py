"""The three stages that a system joins: front end, vectorizer and scorer.

Each is a dataclass whose fields are its settings. ``fit`` learns the fields that end in an
underscore. All are `Stored`, and training and identification run the same objects.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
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

    cache_version: ClassVar[int | None] = None
    """Set by a tagged class whose records are too costly to lose at every edit of the code.

    They are then keyed on its tag, this number, its `cache_inputs` and the samples alone, so raise
    the number when their values change. A subclass does not inherit it.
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

    def cache_inputs(self) -> list[object]:
        """What decides a record besides the speech, the fields, the code and the device.

        An example is the digest of an outside file. With a `cache_version`, this must list all
        that decides a record but the samples.
        """
        return []

    @property
    def reads_origin(self) -> bool:
        """Whether a record depends on the recording's path and channel."""
        return False

    @property
    def owns_gpu(self) -> bool:
        """Whether `transform` belongs in the one process that uses the GPU, not in workers."""
        return False

    def prepare(self, folder: Path | None = None) -> None:
        """Fetch and check what `transform` needs from outside the model, without loading it.

        With ``folder``, copy that there, so that it can serve as the cache of another machine.
        """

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
    def grown(self, records: Sequence[Record], vectors: Any, sessions: SessionTable) -> Self:
        """A copy that has also learnt these sessions, whose classes begin with the known ones.

        Only ``vectors[rows]`` works, and makes those rows anew: read them and the records a few
        hundred at a time.
        """
