"""Supervector SVMs pushed back into mixtures (Campbell, 2008)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spoken_lid.core.arrays import Array, Matrix
from spoken_lid.core.cache import Records
from spoken_lid.ensemble.codes import choose_cost
from spoken_lid.ensemble.partitions import one_versus_rest
from spoken_lid.ensemble.space import VectorSpace
from spoken_lid.ensemble.svm import solve_hinge
from spoken_lid.parameters.acoustic import GmmSvmSettings
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.acoustic.adapted import AdaptedScorer


@dataclass
class PushedScorer(AdaptedScorer, tag="pushed_scorer"):
    """Two mixtures a class: the α-weighted means of its own and of the other support vectors."""

    settings: GmmSvmSettings
    seed: int = 0

    def estimator(
        self, records: Records, vectors: Matrix | None, sessions: SessionTable
    ) -> Callable[[Array], Array]:
        space = VectorSpace(vectors, sessions.scorer_rows)
        cost = self.settings.c or choose_cost(space, sessions)
        signs = one_versus_rest(len(sessions.classes))[sessions.labels[space.rows]]

        def estimate(mask: Array) -> Array:
            duals = solve_hinge(space, signs * mask[space.rows, None], c=cost)
            support = duals.any(axis=1)
            alphas = np.maximum(np.hstack([duals, -duals]), 0)[support]
            return self._weighted_means(records[space.rows[support]], alphas)

        return estimate

    def class_scores(self, ratios: Array) -> Array:
        own, others = np.split(ratios, 2, axis=1)
        return own - others

    def _weighted_means(self, records: Records, alphas: Array) -> Array:
        """(M, C, D) means of sessions' offsets under (sessions, M) weights, gender by gender."""
        sums = np.zeros((alphas.shape[1], *self.adapter_.background_.means.shape), np.float32)
        totals = np.zeros(sums.shape[:2], np.float32)
        for rows, alignments, statistics in self.batches(records):
            sums += np.tensordot(alphas[rows].T, statistics.offsets(self.settings.relevance), 1)
            for alignment, weights in zip(alignments, alphas[rows], strict=True):
                totals[:, alignment.block] += weights[:, None]
        return sums / np.maximum(totals, 1e-12)[:, :, None]
