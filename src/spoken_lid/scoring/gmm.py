"""Likelihood ratios of MAP-adapted mixtures, after inter-session compensation."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from spoken_lid.arrays import Array, Matrix, chunks, log_sum_exp
from spoken_lid.cache import Record, Records
from spoken_lid.gmm import Alignment, Eigenchannels, Statistics, fit_eigenchannels
from spoken_lid.parallel import map_jobs
from spoken_lid.parameters.gmm import AdaptationSettings
from spoken_lid.sessions import Sessions
from spoken_lid.stages import Scorer
from spoken_lid.storage import Stored
from spoken_lid.vectorizers.supervectors import RECORDS_A_JOB, Adapter

_VALUES_A_BATCH = 2**22
_MAX_SESSIONS = 4000  # for the eigenchannels
_SESSIONS_A_CHANNEL = 10


def normalise_scores(scores: Array, method: str) -> Array:
    """Each of (sessions, classes) scores less its competitors' log mean likelihood, or maximum."""
    if method == "none":
        return scores
    others = np.where(np.eye(scores.shape[1], dtype=bool), -np.inf, scores[:, None, :])
    if method == "max":
        return scores - others.max(axis=2)
    return scores - log_sum_exp(others) + np.log(scores.shape[1] - 1)


@dataclass
class AdaptedModels(Stored):
    offsets: Array
    """(M, C, D)"""
    channels: Eigenchannels | None


class AdaptedScorer(Scorer):
    """Scores against mixtures that differ from the background only in their means."""

    settings: AdaptationSettings
    seed: int

    @abstractmethod
    def estimator(
        self, records: Records, vectors: Matrix | None, sessions: Sessions
    ) -> Callable[[Array], Array]:
        """A function from a mask of training sessions to the models' (M, C, D) offsets."""

    def class_scores(self, ratios: Array) -> Array:
        """(sessions, classes) from the models' (sessions, M) log-likelihood ratios."""
        return ratios

    def fit_score(self, records: Records, vectors: Matrix | None, sessions: Sessions) -> Array:
        rows, originals = sessions.scorer_rows, sessions.copies == ""
        self.adapter_ = Adapter(self.settings).fit(records[rows & originals])
        estimate = self.estimator(records, vectors, sessions)

        def fit(mask: Array) -> AdaptedModels:
            channels = self._fit_channels(records[mask & originals], sessions[mask & originals])
            return AdaptedModels(self._compensate(estimate(mask), channels), channels)

        def score(models: AdaptedModels, mask: Array) -> None:
            chosen = records[mask]
            parts = [chosen[part] for part in chunks(len(chosen), RECORDS_A_JOB)]
            if parts:
                results = map_jobs(partial(self._score, models), parts, "Scoring")
                scores[mask] = np.concatenate(list(results))

        scores = np.zeros((len(sessions), len(sessions.classes)), np.float32)
        folds = sessions.held_out_folds(rows, sessions.calibration_rows)
        for fold in folds:
            score(fit(fold.fit), fold.score)
        models = fit(rows)
        score(models, ~rows if folds else np.ones(len(sessions), bool))
        self.models_ = models
        return scores

    def score(self, records: Sequence[Record], vectors: Any) -> Array:
        return self._score(self.models_, records)

    def batches(
        self, records: Sequence[Record]
    ) -> Iterator[tuple[slice, list[Alignment], Statistics]]:
        """Runs of sessions with their stacked statistics, few enough to keep memory small."""
        size = max(8, _VALUES_A_BATCH // self.adapter_.background_.means.size)
        for rows in chunks(len(records), size):
            alignments = [self.adapter_.alignment(record) for record in records[rows]]
            columns = zip(*map(self.adapter_.statistics, alignments), strict=True)
            yield rows, alignments, Statistics(*map(np.stack, columns))

    def _fit_channels(self, records: Records, sessions: Sessions) -> Eigenchannels | None:
        rank = min(self.settings.eigenchannels, len(sessions) // _SESSIONS_A_CHANNEL)
        if rank == 0:
            return None
        used = np.sort(np.random.default_rng(self.seed).permutation(len(sessions))[:_MAX_SESSIONS])
        background, labels = self.adapter_.background_, sessions.labels[used]

        def offsets() -> Iterator[tuple[Array, Array]]:
            for rows, alignments, statistics in self.batches(records[used]):
                # Each gender of a class has a model, and so a centre, of its own.
                starts = np.array([alignment.block.start for alignment in alignments])
                models = labels[rows] * len(background) + starts
                yield statistics.offsets(self.settings.relevance), models

        return fit_eigenchannels(offsets, background.weights, rank=rank, seed=self.seed)

    def _compensate(self, offsets: Array, channels: Eigenchannels | None) -> Array:
        """Rid the models of their own speakers' average channel, as test sessions will be."""
        if channels is None:
            return offsets
        counts = np.tile(1e5 * self.adapter_.background_.weights, (len(offsets), 1))
        return offsets - channels.shift(Statistics(counts, counts[:, :, None] * offsets))

    def _score(self, models: AdaptedModels, records: Sequence[Record]) -> Array:
        settings, ratios = self.settings, []
        for _, alignments, statistics in self.batches(records):
            shifts = models.channels.shift(statistics) if models.channels else None
            for row, alignment in enumerate(alignments):
                ratios.append(
                    alignment.head(settings.top_n).log_ratios(
                        self.adapter_.background_,
                        models.offsets,
                        shift=None if shifts is None else shifts[row],
                        scale=settings.posterior_scale,
                    )
                )
        return normalise_scores(self.class_scores(np.array(ratios)), settings.normalisation)


@dataclass
class MapScorer(AdaptedScorer):
    """GMM-UBM: each class's model is the background, adapted to all of that class's speech."""

    settings: AdaptationSettings
    seed: int = 0

    def estimator(
        self, records: Records, vectors: Matrix | None, sessions: Sessions
    ) -> Callable[[Array], Array]:
        def estimate(mask: Array) -> Array:
            shape = (len(sessions.classes), *self.adapter_.background_.means.shape)
            pooled = Statistics(np.zeros(shape[:2], np.float32), np.zeros(shape, np.float32))
            used = mask & (sessions.copies != "crop")  # a crop would count its frames twice
            for label, record in zip(sessions.labels[used], records[used], strict=True):
                counts, deviations = self.adapter_.statistics(self.adapter_.alignment(record))
                pooled.counts[label] += counts
                pooled.deviations[label] += deviations
            return pooled.offsets(self.settings.relevance)

        return estimate
