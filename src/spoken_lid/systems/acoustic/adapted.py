"""Likelihood ratios of MAP-adapted mixtures, after inter-session compensation."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks, log_sum_exp
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.parallel import map_jobs
from spoken_lid.ensemble.balance import centring_biases
from spoken_lid.gmm.alignment import Alignment, Statistics
from spoken_lid.gmm.eigenchannels import Eigenchannels, fit_eigenchannels
from spoken_lid.parameters.acoustic import AdaptationSettings
from spoken_lid.stages import Scorer
from spoken_lid.stages.cross_fitting import cross_fit
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.acoustic.supervectors import RECORDS_A_JOB, Adapter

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


class AdaptedScorer(Scorer, training_only="seed"):
    """Scores against mixtures that differ from the background only in their means."""

    settings: AdaptationSettings
    seed: int
    adapter_: Adapter
    channels_: Eigenchannels | None
    offsets_: Annotated[Array, "models components dimensions"]
    biases_: Annotated[Array, "classes"] | float

    @abstractmethod
    def estimator(
        self, records: Records, vectors: Matrix | None, sessions: SessionTable
    ) -> Callable[[Array], Array]:
        """A function from a mask of training sessions to the models' (M, C, D) offsets."""

    def class_scores(self, ratios: Array) -> Array:
        """(sessions, classes) from the models' (sessions, M) log-likelihood ratios."""
        return ratios

    def fit_score(self, records: Records, vectors: Matrix | None, sessions: SessionTable) -> Array:
        rows, originals = sessions.scorer_rows, sessions.copies == ""
        self.adapter_ = Adapter(self.settings).fit(records[rows & originals])
        self.biases_ = 0.0
        estimate = self.estimator(records, vectors, sessions)

        def fit_each(_: object, masks: Sequence[Array]) -> Iterator[AdaptedScorer]:
            examples = [(records[m & originals], sessions.labels[m & originals]) for m in masks]
            all_channels = list(map_jobs(self._fit_channels, examples, "Eigenchannels"))
            return map(fit, masks, all_channels)

        def fit(mask: Array, channels: Eigenchannels | None = None) -> AdaptedScorer:
            fitted = copy(self)
            fitted.offsets_, fitted.channels_ = self._compensate(estimate(mask), channels), channels
            return fitted

        def score(fitted: AdaptedScorer, own: Array) -> Array:
            parts = [records[own[part]] for part in chunks(len(own), RECORDS_A_JOB)]
            return np.vstack(list(map_jobs(fitted.score, parts, "Scoring")))

        final, scores = cross_fit(
            sessions, rows, sessions.calibration_rows, fit, score, run=fit_each
        )
        self.offsets_, self.channels_ = final.offsets_, final.channels_
        self.biases_ = centring_biases(scores, sessions)
        return scores + self.biases_

    def score(self, records: Sequence[Record], vectors: Any = None) -> Array:
        settings, ratios = self.settings, []
        for _, alignments, statistics in self.batches(records):
            shifts = self.channels_.shift(statistics) if self.channels_ else None
            for row, alignment in enumerate(alignments):
                ratios.append(
                    alignment.head(settings.top_n).log_ratios(
                        self.adapter_.background_,
                        self.offsets_,
                        shift=None if shifts is None else shifts[row],
                        scale=settings.posterior_scale,
                    )
                )
        scores = normalise_scores(self.class_scores(np.array(ratios)), settings.normalisation)
        return scores + self.biases_

    def batches(
        self, records: Sequence[Record]
    ) -> Iterator[tuple[slice, list[Alignment], Statistics]]:
        """Batches of sessions: their rows, alignments and stacked Baum-Welch statistics."""
        size = max(64, _VALUES_A_BATCH // self.adapter_.background_.means.size)
        for rows in chunks(len(records), size):
            alignments = [self.adapter_.alignment(record) for record in records[rows]]
            columns = zip(*map(self.adapter_.statistics, alignments), strict=True)
            yield rows, alignments, Statistics(*map(np.stack, columns))

    def _fit_channels(self, examples: tuple[Records, Array]) -> Eigenchannels | None:
        records, labels = examples
        rank = min(self.settings.eigenchannels, len(labels) // _SESSIONS_A_CHANNEL)
        if rank == 0:
            return None
        used = np.sort(np.random.default_rng(self.seed).permutation(len(labels))[:_MAX_SESSIONS])
        background, labels = self.adapter_.background_, labels[used]

        def offsets() -> Iterator[tuple[Array, Array]]:
            for rows, alignments, statistics in self.batches(records[used]):
                # Each gender of a class has a model, and so a centre, of its own.
                starts = np.array([alignment.block.start for alignment in alignments])
                models = labels[rows] * len(background) + starts
                yield statistics.offsets(self.settings.relevance), models

        return fit_eigenchannels(offsets, background.weights, rank=rank, seed=self.seed)

    def _compensate(self, offsets: Array, channels: Eigenchannels | None) -> Array:
        """Remove the models' part in the eigenchannel subspace, as is done for test sessions."""
        if channels is None:
            return offsets
        # With counts this large, the prior on the channel factors has no effect.
        counts = np.tile(1e5 * self.adapter_.background_.weights, (len(offsets), 1))
        return offsets - channels.shift(Statistics(counts, counts[:, :, None] * offsets))


@dataclass
class MapScorer(AdaptedScorer, tag="map_scorer"):
    """GMM-UBM: each class's model is the background, adapted to all of that class's speech."""

    settings: AdaptationSettings
    seed: int = 0

    def estimator(
        self, records: Records, vectors: Matrix | None, sessions: SessionTable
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
