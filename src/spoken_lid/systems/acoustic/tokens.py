"""N-grams of GMM tokens. A token is a component that is among a frame's best."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.fields import learnt
from spoken_lid.core.parallel import map_jobs
from spoken_lid.gmm.alignment import Alignment
from spoken_lid.parameters.acoustic import GmmBigramSettings, GmmUnigramSettings, TokenSettings
from spoken_lid.stages import Vectorizer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.acoustic.supervectors import RECORDS_A_JOB


class Tally(NamedTuple):
    """N-grams, in the order of their numbers."""

    numbers: Array
    frequencies: Array
    """Relative frequencies, summed over sessions."""
    sessions: Array
    """How many sessions have each."""

    @staticmethod
    def total(tallies: Sequence["Tally"]) -> "Tally":
        numbers, frequencies, sessions = (
            np.concatenate(each) for each in zip(*tallies, strict=True)
        )
        distinct, places = np.unique(numbers, return_inverse=True)
        return Tally(distinct, np.bincount(places, frequencies), np.bincount(places, sessions))

    def commonest(self, limit: int) -> "Tally":
        if len(self.numbers) <= limit:
            return self
        kept = np.sort(np.argpartition(-self.frequencies, limit)[:limit])
        return Tally(*(column[kept] for column in self))


def ngram_weights(tally: Tally, n_sessions: int, settings: TokenSettings) -> Array:
    """The weight of each n-gram, as a multiple of the median token's, between T1 and T2.

    The median is weighted by frequency. An unweighted one would be that of an n-gram seen once.
    """
    rarity = tally.frequencies.sum() / tally.frequencies
    weights = {
        "sqrt": np.sqrt(rarity),
        "log": np.log(rarity) + 1,
        "idf": np.log((n_sessions + 1) / tally.sessions),
        "none": np.ones(len(rarity)),
    }[settings.weighting]
    median = np.quantile(weights, 0.5, weights=tally.frequencies, method="inverted_cdf")
    return np.clip(weights / median, settings.t1, settings.t2).astype(np.float32)


class TokenNgrams(Vectorizer):
    """Weighted relative frequencies of the n-grams that training has seen."""

    settings: TokenSettings
    ngrams_: Annotated[Array, "ngrams"]
    weights_: Annotated[Array, "ngrams"]

    @abstractmethod
    def count(self, record: Record) -> tuple[Array, Array]:
        """The sorted numbers of a session's n-grams, and their relative frequencies."""

    def _learn_ngrams(self, records: Records, limit: int) -> None:
        parts = [records[rows] for rows in chunks(len(records), RECORDS_A_JOB)]
        tallies = map_jobs(self._tally, parts, "N-grams")
        tally = next(tallies)
        for part in tallies:
            # Pruning on the way bounds the memory; the slack keeps n-grams that are common later.
            tally = Tally.total([tally, part]).commonest(4 * limit)
        tally = tally.commonest(limit)
        self.ngrams_ = tally.numbers
        self.weights_ = ngram_weights(tally, len(records), self.settings)

    def _tally(self, records: Records) -> Tally:
        counted = map(self.count, records)
        return Tally.total([Tally(*each, np.ones(len(each[0]))) for each in counted])

    def _entries(self, record: Record) -> tuple[Array, Array]:
        """The columns and values of a session's unit-length vector."""
        numbers, frequencies = self.count(record)
        columns = np.searchsorted(self.ngrams_, numbers).clip(max=len(self.ngrams_) - 1)
        seen = self.ngrams_[columns] == numbers
        values = frequencies[seen] * self.weights_[columns[seen]]
        if self.settings.square_root:
            values = np.sqrt(values)
        return columns[seen].astype(np.int32), _unit(values).astype(np.float32)


@dataclass
class TokenUnigrams(TokenNgrams, tag="token_unigrams"):
    """Dense and centred vectors, since a session uses a good part of the components."""

    settings: GmmUnigramSettings
    centre_: Annotated[Array, "ngrams"] = learnt()

    def count(self, record: Record) -> tuple[Array, Array]:
        alignment = Alignment.from_record(record, self.settings.n_best)
        shares = alignment.posteriors(self.settings.posterior_scale)
        counts = np.bincount(alignment.components.ravel(), shares.ravel())
        numbers = np.flatnonzero(counts)
        return numbers, counts[numbers] / len(shares)

    def fit(self, records: Records, sessions: SessionTable) -> Self:
        originals = records[sessions.copies == ""]
        self._learn_ngrams(originals, limit=int(records[0]["block"][-1]))
        self.centre_ = np.zeros(len(self.ngrams_), np.float32)
        for columns, values in map(self._entries, originals):
            self.centre_[columns] += values / len(originals)
        return self

    def transform(self, records: Sequence[Record]) -> Array:
        vectors = np.tile(-self.centre_, (len(records), 1))
        for vector, (columns, values) in zip(vectors, map(self._entries, records), strict=True):
            vector[columns] += values
            vector[:] = _unit(vector)
        return vectors


@dataclass
class TokenBigrams(TokenNgrams, tag="token_bigrams"):
    """Sparse vectors: no array ever has the square of the components as a dimension."""

    settings: GmmBigramSettings

    def count(self, record: Record) -> tuple[Array, Array]:
        alignment = Alignment.from_record(record, self.settings.pair_best)
        tokens = alignment.components.astype(np.int64)
        shares = alignment.posteriors(self.settings.posterior_scale)
        # A session shorter than the lag pairs its ends, so that it is never empty.
        first = np.arange(max(1, len(tokens) - self.settings.lag))
        second = np.minimum(first + self.settings.lag, len(tokens) - 1)
        pairs = tokens[first, :, None] * alignment.size + tokens[second, None, :]
        masses = shares[first, :, None] * shares[second, None, :]
        numbers, places = np.unique(pairs[masses > 0], return_inverse=True)
        return numbers, np.bincount(places, masses[masses > 0]) / len(first)

    def fit(self, records: Records, sessions: SessionTable) -> Self:
        self._learn_ngrams(records[sessions.copies == ""], self.settings.max_bigrams)
        return self

    def transform(self, records: Sequence[Record]) -> Matrix:
        from scipy.sparse import csr_array

        columns, values = zip(*map(self._entries, records), strict=True)
        starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
        return csr_array(
            (np.concatenate(values), np.concatenate(columns), starts),
            shape=(len(records), len(self.ngrams_)),
        )


def _unit(vector: Array) -> Array:
    return vector / (np.linalg.norm(vector) + 1e-12)
