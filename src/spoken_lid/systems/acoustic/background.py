"""Training background models on streamed speech, in memory that does not grow with its length."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.parallel import map_jobs
from spoken_lid.errors import ParameterError
from spoken_lid.features.filterbank import FRAME_RATE
from spoken_lid.gmm import Accumulator, Mixture, Selector, fit_mixture
from spoken_lid.gmm.em import recover_empty
from spoken_lid.gmm.mlm import concatenate, merge_groups
from spoken_lid.gmm.selection import pool
from spoken_lid.parameters.acoustic import BackgroundSettings, GmmFeatureSettings
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.acoustic.features import gmm_features

_START_ITERATIONS = 6
_START_FRAMES_PER_COMPONENT = 100
_MAX_START_FRAMES = 2**19
_SECONDS_PER_COMPONENT = 60.0  # more speech than this no longer improves a component
_BEAM_FRAMES = 10_000
_MIN_OCCUPANCY = 3.0
_MLM_RELEVANCE = 16.0


class Background(NamedTuple):
    selector: Selector
    held_out: dict[int, Mixture]
    """For a model that has seen the labels: by fold, its components re-estimated without it."""


class _Language(NamedTuple):
    """One language's part of an MLM, and the same without each fold."""

    mixture: Mixture
    held_out: dict[int, Mixture]


@dataclass(frozen=True)
class BackgroundTrainer:
    features: GmmFeatureSettings
    settings: BackgroundSettings
    seed: int

    def fit(self, sessions: SessionTable, n_components: int) -> Background:
        """The kind of background model that the settings name."""
        held_out: dict[int, Mixture] = {}
        if self.settings.background == "ubm":
            mixture = self._ubm(sessions, n_components)
        else:
            languages = self._languages(sessions, n_components)
            joined = concatenate([language.mixture for language in languages])
            groups = merge_groups(joined, self.settings.merge_threshold)
            mixture = pool(joined, groups)
            for fold in np.unique(sessions.folds).tolist():
                parts = [each.held_out.get(fold, each.mixture) for each in languages]
                held_out[fold] = pool(concatenate(parts), groups)
        # The preselection beam would be too narrow if it were set on the training frames, so
        # speed-perturbed copies stand in for new speakers.
        perturbed = replace(sessions, copies=np.full(len(sessions), "speed"))
        frames = self._sample(perturbed, _BEAM_FRAMES)
        return Background(self._selector(mixture, frames), held_out)

    def _languages(self, sessions: SessionTable, n_components: int) -> list[_Language]:
        sizes, names = self.settings.language_components, sessions.target_names
        if unknown := sorted(set(sizes) - set(names)):
            raise ParameterError(
                f"language_components names {', '.join(unknown)}, "
                f"but the corpus's languages are {', '.join(names)}"
            )
        share = max(1, n_components // len(names))
        spoken = {names[t]: sessions[sessions.targets == t] for t in np.unique(sessions.targets)}
        if self.settings.background == "mlm":
            return [self._trained(own, sizes.get(name, share)) for name, own in spoken.items()]
        ubm = self._selector(self._ubm(sessions, share), self._sample(sessions, _BEAM_FRAMES))
        return [self._adapted(own, ubm) for own in spoken.values()]

    def _ubm(self, sessions: SessionTable, n_components: int) -> Mixture:
        selector, used = self._all_but_last_pass(sessions, n_components)
        return self._update(self._accumulate(selector, used), selector.mixture)

    def _trained(self, sessions: SessionTable, n_components: int) -> _Language:
        selector, used = self._all_but_last_pass(sessions, n_components)
        total, rests = self._leaving_out_folds(selector, used)
        mixture = self._update(total, selector.mixture)
        return _Language(mixture, {k: self._update(rest, mixture) for k, rest in rests.items()})

    def _adapted(self, sessions: SessionTable, ubm: Selector) -> _Language:
        total, rests = self._leaving_out_folds(ubm, self._enough(sessions, len(ubm.mixture)))
        adapt = partial(Accumulator.adapt_means, prior=ubm.mixture, relevance=_MLM_RELEVANCE)
        return _Language(adapt(total), {fold: adapt(rest) for fold, rest in rests.items()})

    def _all_but_last_pass(
        self, sessions: SessionTable, n_components: int
    ) -> tuple[Selector, SessionTable]:
        """The model that is ready for its last E step, and the sessions to take it on."""
        wanted = min(_START_FRAMES_PER_COMPONENT * n_components, _MAX_START_FRAMES)
        frames, used = self._sample(sessions, wanted), self._enough(sessions, n_components)
        mixture = fit_mixture(
            frames,
            n_components,
            iterations=_START_ITERATIONS,
            seed=self.seed,
            variance_floor=self.settings.variance_floor,
            agreement=self.settings.agreement,
        )
        rng = np.random.default_rng(self.seed)
        for _ in range(self.settings.iterations - 1):
            statistics = self._accumulate(self._selector(mixture, frames), used)
            mixture = self._update(statistics, mixture)
            mixture = recover_empty(mixture, statistics.counts, _MIN_OCCUPANCY, rng)
        return self._selector(mixture, frames), used

    def _leaving_out_folds(
        self, selector: Selector, sessions: SessionTable
    ) -> tuple[Accumulator, dict[int, Accumulator]]:
        folds = np.unique(sessions.folds).tolist()
        parts = [self._accumulate(selector, sessions[sessions.folds == fold]) for fold in folds]
        total = reduce(add, parts)
        if len(folds) == 1:
            return total, {}
        return total, {fold: total - part for fold, part in zip(folds, parts, strict=True)}

    def _accumulate(self, selector: Selector, sessions: SessionTable) -> Accumulator:
        job = partial(_batch_statistics, selector, self.features)
        return reduce(add, map_jobs(job, sessions.batches(), "Background model"))

    def _update(self, statistics: Accumulator, previous: Mixture) -> Mixture:
        return statistics.update(
            previous, variance_floor=self.settings.variance_floor, min_occupancy=_MIN_OCCUPANCY
        )

    def _selector(self, mixture: Mixture, frames: Array) -> Selector:
        return Selector.fit(mixture, frames, agreement=self.settings.agreement)

    def _enough(self, sessions: SessionTable, n_components: int) -> SessionTable:
        return sessions.sample(_SECONDS_PER_COMPONENT * n_components, self.seed)

    def _sample(self, sessions: SessionTable, n_frames: int) -> Array:
        """About this many frames, spread over four times as much speech if there is that much."""
        seconds = n_frames * self.features.stride / FRAME_RATE
        chosen = sessions.sample(4 * seconds, self.seed)
        step = int(np.clip(round(chosen.seconds.sum() / seconds), 1, 4))
        thinned = self.features.model_copy(update={"stride": self.features.stride * step})
        return np.concatenate(list(map_jobs(partial(_batch_frames, thinned), chosen.batches())))


def _batch_frames(features: GmmFeatureSettings, sessions: SessionTable) -> Array:
    return np.concatenate([gmm_features(speech, features) for speech in sessions.speech()])


def _batch_statistics(
    selector: Selector, features: GmmFeatureSettings, sessions: SessionTable
) -> Accumulator:
    return selector.accumulate(_batch_frames(features, sessions))
