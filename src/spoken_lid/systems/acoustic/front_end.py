"""The front end of the GMM systems: each frame with its best background components."""

import logging
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array
from spoken_lid.core.cache import Record
from spoken_lid.core.fields import learnt
from spoken_lid.core.storage import Stored
from spoken_lid.gmm import Mixture, Selector
from spoken_lid.gmm.alignment import Alignment
from spoken_lid.parameters.acoustic import BackgroundSettings, GmmFeatureSettings
from spoken_lid.stages import FrontEnd
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.acoustic.background import BackgroundTrainer
from spoken_lid.systems.acoustic.features import gmm_features
from spoken_lid.systems.acoustic.gender import median_pitch, split_by_gender

logger = logging.getLogger(__name__)

_SECONDS_FOR_A_GENDER = 3600.0


@dataclass
class GmmFrontEnd(FrontEnd, tag="gmm_front_end", training_only="components_for_an_hour seed"):
    """Its records are those of `Alignment`."""

    features: GmmFeatureSettings
    settings: BackgroundSettings
    components_for_an_hour: int = 256
    """Sets the size when the settings do not: it grows as the root of the hours of speech."""
    seed: int = 0
    pitch_boundary_: float | None = learnt()
    selectors_: list[Selector] = learnt()
    held_out_: list[dict[int, Mixture]] = learnt()

    def fit(self, sessions: SessionTable) -> Self:
        trainer = BackgroundTrainer(self.features, self.settings, self.seed)
        parts, self.pitch_boundary_ = self._by_gender(sessions)
        backgrounds = [trainer.fit(part, self._size(part)) for part in parts]
        self.selectors_ = [background.selector for background in backgrounds]
        self.held_out_ = [background.held_out for background in backgrounds]
        logger.info(
            "Background model: %s of %s components",
            self.settings.background,
            " + ".join(str(len(selector.mixture)) for selector in self.selectors_),
        )
        return self

    def transform(self, batch: Sequence[Speech]) -> list[Record]:
        frames = [gmm_features(speech, self.features) for speech in batch]
        genders = np.array([self._gender(speech) for speech in batch])
        edges = np.cumsum([0] + [len(selector.mixture) for selector in self.selectors_]).tolist()
        records: list[Record] = [{} for _ in batch]
        for gender in np.unique(genders):
            rows, block = np.flatnonzero(genders == gender), slice(*edges[gender : gender + 2])
            joined = np.concatenate([frames[row] for row in rows])
            components, scores = self.selectors_[gender].best(joined, self.settings.n_best)
            ends = np.cumsum([len(frames[row]) for row in rows])
            for row, end in zip(rows, ends, strict=True):
                own = slice(end - len(frames[row]), end)
                gaps = scores[own, :1] - scores[own]
                numbers = components[own] + block.start
                records[row] = Alignment(frames[row], numbers, gaps, block, edges[-1]).to_record()
        return records

    def without_fold(self, fold: int) -> Self:
        if not any(fold in mixtures for mixtures in self.held_out_):
            return self
        variant = self.for_identification([])
        variant.selectors_ = [
            replace(selector, mixture=mixtures.get(fold, selector.mixture))
            for selector, mixtures in zip(self.selectors_, self.held_out_, strict=True)
        ]
        return variant

    def for_identification(self, consumers: Sequence[Stored]) -> Self:
        lean = copy(self)
        lean.held_out_ = [{} for _ in self.selectors_]
        return lean

    def _gender(self, speech: Speech) -> int:
        if self.pitch_boundary_ is None:
            return 0
        return int(median_pitch(speech) > self.pitch_boundary_)

    def _by_gender(self, sessions: SessionTable) -> tuple[list[SessionTable], float | None]:
        """The male and the female sessions with the pitch between them, or else all as one."""
        wanted = self.settings.gender_dependent
        if wanted is None and _least_seconds(sessions, True) < 2 * _SECONDS_FOR_A_GENDER:
            wanted = False
        if wanted is False:
            return [sessions], None
        female, boundary = split_by_gender(sessions)
        least = min(_least_seconds(sessions, mask) for mask in (~female, female))
        if least >= _SECONDS_FOR_A_GENDER or (wanted and 0 < female.sum() < len(female)):
            return [sessions[~female], sessions[female]], boundary
        if wanted:
            logger.warning("All the training speech is of one gender, so it gets a single model")
        return [sessions], None

    def _size(self, sessions: SessionTable) -> int:
        if self.settings.components is not None:
            return self.settings.components
        seconds = sessions.seconds.sum()
        growth = min(np.sqrt(seconds / 3600), 4)
        # A component needs at least a second of speech.
        size = np.clip(seconds, 2, self.components_for_an_hour * growth)
        return max(2, int(2 ** round(np.log2(size))))


def _least_seconds(sessions: SessionTable, mask: Array | bool) -> float:
    """The masked speech of the class that has least."""
    return float(np.bincount(sessions.labels, sessions.seconds * mask, len(sessions.classes)).min())
