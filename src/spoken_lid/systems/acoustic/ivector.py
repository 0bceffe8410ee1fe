"""I-vectors (Dehak et al., 2011): a session's adapted means as a point in a small subspace.

A session's means lie T·w from the background's, in standard deviations, with w ~ N(0, I). Given
its counts N_c and centred first-order statistics F_c, the posterior of w has

    precision L = I + Σ_c N_c T_cᵀ T_c        mean w = L⁻¹ Σ_c T_cᵀ F_c

and that mean is the i-vector. Symmetric (R, R) matrices are kept in LAPACK's packed form, which
halves the work.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Annotated, NamedTuple, Self

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.fields import learnt
from spoken_lid.core.parallel import map_jobs
from spoken_lid.core.storage import Stored
from spoken_lid.gmm.alignment import Statistics
from spoken_lid.gmm.eigenchannels import fit_eigenchannels
from spoken_lid.parameters.acoustic import IvectorSettings
from spoken_lid.parameters.root import Parameters
from spoken_lid.scoring.detectors import GaussianDetectors
from spoken_lid.scoring.output_codes import OutputCodes
from spoken_lid.stages import Scorer, Vectorizer
from spoken_lid.stages.cross_fitting import cross_fit
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.acoustic.recipes import on_background
from spoken_lid.systems.acoustic.supervectors import Adapter
from spoken_lid.systems.base import Recipe

_SESSIONS_AT_ONCE = 128
_SESSIONS_A_JOB = 1024  # many, because each job returns sums as large as the model's products
_SESSIONS_TO_START = 4000
_SESSIONS_A_DIMENSION = 4
_SHRINKAGE = 0.3


def ivector(parameters: Parameters) -> Recipe:
    scorers: dict[str, Scorer] = {
        "gaussian": GaussianBackEnd(),
        "codes": OutputCodes(parameters.ensemble, parameters.detectors, parameters.seed),
    }
    vectorizer = Ivectors(parameters.ivector, parameters.seed)
    return on_background(parameters, "ivector", vectorizer, scorers)


class Moments(NamedTuple):
    """What the E step sums over sessions."""

    weighted: Array
    """(C, packed) Σ N_c E[w wᵀ]"""
    cross: Array
    """(C · D, R) Σ F E[w]ᵀ"""
    second: Array
    """(packed,) Σ E[w wᵀ]"""
    sessions: int

    def plus(self, other: "Moments") -> "Moments":
        return Moments(*map(add, self, other))


@dataclass(eq=False)
class TotalVariability(Stored, tag="total_variability"):
    matrix: Annotated[Array, "components dimensions rank"]

    def ivectors(self, statistics: Statistics) -> Array:
        """(sessions, R) posterior means, from (sessions, ...) statistics."""
        return np.array([mean for mean, _ in self._posteriors(statistics)])

    def expect(self, statistics: Statistics) -> Moments:
        """The E step."""
        from scipy.linalg.lapack import spotri, strttp

        means, seconds = [], []
        for mean, cholesky in self._posteriors(statistics):
            means.append(mean)
            seconds.append(strttp(spotri(cholesky)[0] + np.outer(mean, mean).T)[0])
        packed, flat = np.array(seconds), statistics.deviations.reshape(len(means), -1)
        weighted = statistics.counts.T @ packed
        return Moments(weighted, flat.T @ np.array(means), packed.sum(axis=0), len(means))

    def maximise(self, moments: Moments) -> "TotalVariability":
        """The M step, T_c = (Σ F_c wᵀ)(Σ N_c E[w wᵀ])⁻¹, then the minimum-divergence step.

        The latter rescales T so that the mean E[w wᵀ] is I again, which speeds convergence.
        """
        from scipy.linalg.lapack import spotrs

        rows = zip(moments.weighted, moments.cross.reshape(self.matrix.shape), strict=True)
        # The small ridge is for components that no frame chose.
        solved = [spotrs(self._cholesky(own, 1e-3), cross.T)[0].T for own, cross in rows]
        return TotalVariability(solved @ self._cholesky(moments.second / moments.sessions, 0).T)

    def _posteriors(self, statistics: Statistics) -> Iterator[tuple[Array, Array]]:
        """Each session's mean, and the Cholesky factor of its precision."""
        from scipy.linalg.lapack import spotrs

        flat = statistics.deviations.reshape(len(statistics.counts), -1)
        evidence = flat @ self.matrix.reshape(flat.shape[1], -1)
        for packed, own in zip(statistics.counts @ self._products, evidence, strict=True):
            cholesky = self._cholesky(packed, 1)
            yield spotrs(cholesky, own)[0], cholesky

    def _cholesky(self, packed: Array, ridge: float) -> Array:
        """The upper triangular U with UᵀU = the packed matrix + ridge · I."""
        from scipy.linalg.lapack import spotrf, stpttr

        square = stpttr(self.matrix.shape[2], packed)[0]
        square[np.diag_indices_from(square)] += ridge
        return spotrf(square, overwrite_a=True)[0]

    @cached_property
    def _products(self) -> Array:
        """(C, packed) T_cᵀ T_c"""
        from scipy.linalg.blas import ssyrk
        from scipy.linalg.lapack import strttp

        components, _, rank = self.matrix.shape
        products = np.empty((components, rank * (rank + 1) // 2), np.float32)
        for product, block in zip(products, self.matrix, strict=True):
            product[:] = strttp(ssyrk(1, block.T))[0]
        return products


@dataclass
class Ivectors(Vectorizer, tag="ivectors", training_only="seed"):
    """Length-normalised i-vectors. Their training uses no labels."""

    settings: IvectorSettings
    seed: int = 0
    adapter_: Adapter = learnt()
    model_: TotalVariability = learnt()

    def fit(self, records: Records, sessions: SessionTable) -> Self:
        records = records[sessions.copies != "crop"]  # a crop would count its frames twice
        self.adapter_ = Adapter(self.settings).fit(records)
        self.model_ = self._principal_directions(records)
        jobs = [records[rows] for rows in chunks(len(records), _SESSIONS_A_JOB)]
        for _ in range(self.settings.passes):
            moments = reduce(Moments.plus, map_jobs(self._expect, jobs, "Total variability"))
            self.model_ = self.model_.maximise(moments)
        return self

    def transform(self, records: Sequence[Record]) -> Array:
        vectors = np.vstack([self.model_.ivectors(each) for each in self._statistics(records)])
        return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)

    def _expect(self, records: Records) -> Moments:
        return reduce(Moments.plus, map(self.model_.expect, self._statistics(records)))

    def _principal_directions(self, records: Records) -> TotalVariability:
        """A start from which EM needs only a pass or two: PCA of a sample's statistics."""
        order = np.random.default_rng(self.seed).permutation(len(records))
        sample, background = records[order[:_SESSIONS_TO_START]], self.adapter_.background_
        rank = np.clip(len(sample) // _SESSIONS_A_DIMENSION, 1, background.means.size)
        typical = np.mean(next(self._statistics(sample)).counts, axis=0) + self.settings.count_scale

        def offsets() -> Iterator[tuple[Array, Array]]:
            for counts, deviations in self._statistics(sample):
                # Scaled so that the noise in a component does not depend on its count.
                spreads = np.sqrt((counts + self.settings.count_scale) * typical)
                yield deviations / spreads[:, :, None], np.zeros(len(counts), int)

        rank = min(self.settings.rank, int(rank))
        loadings = fit_eigenchannels(offsets, typical, rank=rank, seed=self.seed).loadings
        return TotalVariability(np.ascontiguousarray(loadings.transpose(1, 2, 0)))

    def _statistics(self, records: Sequence[Record]) -> Iterator[Statistics]:
        adapter, scale = self.adapter_, self.settings.count_scale
        for rows in chunks(len(records), _SESSIONS_AT_ONCE):
            each = (adapter.statistics(adapter.alignment(record)) for record in records[rows])
            yield Statistics(*(scale * np.stack(column) for column in zip(*each, strict=True)))


class GaussianBackEnd(Scorer, tag="gaussian_back_end"):
    """The usual classifier of i-vectors: a Gaussian for each class, with a shared covariance.

    A session counts in proportion to its seconds, as a short one's i-vector is mostly noise.
    """

    detectors_: GaussianDetectors

    def fit_score(self, records: Records, vectors: Matrix, sessions: SessionTable) -> Array:
        def fit(mask: Array) -> GaussianDetectors:
            used = mask & (sessions.copies != "crop")  # a crop would count its frames twice
            labels, seconds = sessions.labels[used], sessions.seconds[used]
            return GaussianDetectors(_SHRINKAGE).fit_weighted(vectors[used], labels, seconds)

        self.detectors_, scores = cross_fit(
            sessions,
            sessions.scorer_rows,
            sessions.calibration_rows,
            fit,
            lambda detectors, own: detectors.score(vectors[own]),
        )
        return scores

    def score(self, records: Sequence[Record], vectors: Matrix) -> Array:
        return self.detectors_.score(vectors)
