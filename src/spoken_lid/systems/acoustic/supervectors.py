"""Supervectors: a session's MAP-adapted means, stacked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Self

import numpy as np

from spoken_lid.core.arrays import Array, chunks
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.fields import learnt
from spoken_lid.core.parallel import map_jobs
from spoken_lid.core.storage import Stored
from spoken_lid.gmm import Accumulator, Mixture
from spoken_lid.gmm.alignment import Alignment, Statistics
from spoken_lid.parameters.acoustic import GmmSvmSettings, GmmSystemSettings
from spoken_lid.stages import Vectorizer
from spoken_lid.stages.session_table import SessionTable

RECORDS_A_JOB = 256


@dataclass
class Adapter(Stored, tag="adapter"):
    """Turns records into Baum-Welch statistics, centred on the background model's means."""

    settings: GmmSystemSettings
    background_: Mixture = learnt()

    def fit(self, records: Records) -> Self:
        """Re-estimate the background model from the alignments, by one more step of EM.

        A ``posterior_scale`` under 1 pulls the means together. Against the re-estimated means, the
        average session's first-order statistics are zero again.
        """
        parts = [records[rows] for rows in chunks(len(records), RECORDS_A_JOB)]
        statistics = reduce(add, map_jobs(partial(_moments, self.settings), parts))
        self.background_ = statistics.update(variance_floor=self.settings.variance_floor)
        return self

    def alignment(self, record: Record) -> Alignment:
        return Alignment.from_record(record, self.settings.n_best)

    def statistics(self, alignment: Alignment) -> Statistics:
        return alignment.statistics(self.background_, self.settings.posterior_scale)


def _moments(settings: GmmSystemSettings, records: Records) -> Accumulator:
    first = Alignment.from_record(records[0], settings.n_best)
    moments = Accumulator.zeros(first.size, first.frames.shape[1])
    for record in records:
        alignment = Alignment.from_record(record, settings.n_best)
        posteriors = alignment.posteriors(settings.posterior_scale)
        moments.add_sparse(alignment.frames, alignment.components, posteriors)
    return moments


@dataclass
class Supervectors(Vectorizer, tag="supervectors"):
    """For each component c, √w_c · (adapted mean − background mean) / σ_c.

    With the background's weights, inner products are the linear KL kernel. With the session's own
    counts, components that a short session hardly visits add less noise.
    """

    settings: GmmSvmSettings
    adapter_: Adapter = learnt()

    def fit(self, records: Records, sessions: SessionTable) -> Self:
        self.adapter_ = Adapter(self.settings).fit(records[sessions.copies == ""])
        return self

    def transform(self, records: Sequence[Record]) -> Array:
        adapter, relevance = self.adapter_, self.settings.relevance
        vectors = np.empty((len(records), adapter.background_.means.size), np.float32)
        for vector, record in zip(vectors, records, strict=True):
            statistics = adapter.statistics(adapter.alignment(record))
            is_kl = self.settings.kernel == "kl"
            weights = adapter.background_.weights if is_kl else statistics.counts + relevance
            vector[:] = (statistics.offsets(relevance) * np.sqrt(weights)[:, None]).ravel()
            vector /= np.linalg.norm(vector) + 1e-12
        return vectors
