"""Shifted delta cepstra, summed up by their moments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array
from spoken_lid.core.cache import Record
from spoken_lid.core.fields import learnt
from spoken_lid.core.parallel import map_jobs
from spoken_lid.features.deltas import neighbours, shifted_deltas
from spoken_lid.features.normalise import normalise
from spoken_lid.parameters.phones import SdcSettings
from spoken_lid.stages import FrontEnd
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.cepstra import SAMPLE_RATE, Cepstra
from spoken_lid.systems.sdc.glds import mean_monomials

_TRAINING_SECONDS = 1800.0


@dataclass
class SdcFrontEnd(FrontEnd, tag="sdc_front_end", training_only="seed"):
    """Records of GLDS moments. With ``temper``, frames are whitened and squashed by tanh first."""

    settings: SdcSettings
    seed: int = 0
    cepstra_: Cepstra = learnt()
    whitening_: Annotated[Array, "values values"] | None = learnt()
    scales_: Annotated[Array, "monomials"] = learnt()

    def features(self, speech: Speech) -> Array:
        """(frames, values)"""
        features = self._untempered(speech)
        return features if self.whitening_ is None else np.tanh(features @ self.whitening_ / 2)

    def fit(self, sessions: SessionTable) -> Self:
        """Learn Campbell's scaling: the inverse root of each monomial's mean square."""
        self.cepstra_ = Cepstra(self.settings.n, self.settings.warp)
        self.cepstra_.fit(sessions, self.seed)
        sample = sessions.sample(_TRAINING_SECONDS, self.seed)
        self.whitening_ = None
        if self.settings.temper:
            frames = np.concatenate([self._untempered(speech) for speech in sample.speech()])
            variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(frames.T)))
            self.whitening_ = (axes / np.sqrt(variances + 0.1) @ axes.T).astype(np.float32)
        total = sum(map_jobs(self._summed_squares, sample.batches(), "GLDS scaling"))
        self.scales_ = (1 / np.sqrt(total / sample.seconds.sum() + 1e-12)).astype(np.float32)
        return self

    def transform(self, batch: Sequence[Speech]) -> list[Record]:
        return [{"moments": mean_monomials(self.features(each)) * self.scales_} for each in batch]

    def _untempered(self, speech: Speech) -> Array:
        n, d, p, k = self.settings.n, self.settings.d, self.settings.p, self.settings.k
        cepstra = self.cepstra_.transform(speech.at(SAMPLE_RATE))
        features = shifted_deltas(cepstra, n=n, d=d, p=p, k=k)
        if self.settings.static:
            middle = neighbours(cepstra, np.array([((k - 1) * p + 1) // 2]))[:, 0]
            features = np.concatenate([middle, features], axis=1)
        return normalise(features)

    def _summed_squares(self, sessions: SessionTable) -> Array:
        parts = [mean_monomials(self.features(s) ** 2) * s.seconds for s in sessions.speech()]
        return np.sum(parts, axis=0)
