"""EM against scikit-learn, and tokenizing with preselection against exact scoring.

The frames are paper B's 68 features of main15. Times are CPU seconds on one thread.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import yaml
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from benchmarks.timing import Bench, timed
from spoken_lid.audio import read_sessions
from spoken_lid.core.arrays import Array
from spoken_lid.core.files import conf_folder
from spoken_lid.corpora import read_corpus
from spoken_lid.gmm import Mixture, Selector, fit_mixture
from spoken_lid.gmm.mlm import concatenate
from spoken_lid.parameters.acoustic import BackgroundSettings, GmmFeatureSettings
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.systems.acoustic.features import gmm_features

_CLIPS_A_LANGUAGE = 60
_TIMED_FRAMES = 32_768
_AGREEMENT = BackgroundSettings().agreement


def run(bench: Bench) -> list[dict]:
    corpus = read_corpus(bench.speech / "main15.csv").sample(frac=1, random_state=0)
    train, test = (corpus[corpus["split"] == split] for split in ("train", "test"))
    with threadpool_limits(1):
        languages = [_frames(own.head(_CLIPS_A_LANGUAGE)) for _, own in train.groupby("language")]
        frames, unseen = np.concatenate(languages), _frames(test.head(40))
        small, large = (_fit(frames[:: len(frames) // (25 * size)], size) for size in (512, 4096))
        mlm = concatenate([_fit(own, -(-24_576 // len(languages))) for own in languages])
        return [
            *_em(small, frames[:: len(frames) // _TIMED_FRAMES], {1.0: 2.0}),
            *_em(large, frames[:: len(frames) // _TIMED_FRAMES], {1.0: 2.0, _AGREEMENT: 6.0}),
            _tokenizing(mlm[:24_576], frames, unseen),
        ]


def _frames(rows: pd.DataFrame) -> Array:
    preset = yaml.safe_load((conf_folder() / "paper/parameters_gmm.yml").read_text("utf-8"))
    settings = GmmFeatureSettings(**preset["gmm_features"])
    speech = (each for path in rows["path"] for each in read_sessions(path, AudioSettings()))
    return np.concatenate([gmm_features(each, settings) for each in speech])


def _fit(frames: Array, size: int) -> Mixture:
    return fit_mixture(frames, size, iterations=3, agreement=_AGREEMENT)


def _timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    return timed(partial(work, *arguments), 2)[:2]


def _em(start: Mixture, frames: Array, targets: dict[float, float]) -> list[dict]:
    """A row for each agreement in ``targets``, which gives the ratio that it should reach."""

    def peer() -> GaussianMixture:
        with warnings.catch_warnings(action="ignore"):  # it is not meant to converge
            return GaussianMixture(
                len(start),
                covariance_type="diag",
                tol=0,
                reg_covar=0.01,
                max_iter=1,
                init_params="random_from_data",
                weights_init=start.normalised().weights,
                means_init=start.means,
                precisions_init=1 / start.variances,
            ).fit(frames)

    def ours(agreement: float) -> tuple[Mixture, float]:
        statistics = Selector.fit(start, frames, agreement=agreement).accumulate(frames)
        return statistics.update(min_occupancy=0), statistics.log_likelihood / len(frames)

    # The peer's own two steps, timed alone: its fit also has a set-up and a final E step.
    once, again = peer(), peer()
    peer_seconds, _ = _timed(lambda: again._m_step(frames, again._e_step(frames)[1]))
    rows = []
    for agreement, target in targets.items():
        seconds, (mixture, likelihood) = _timed(ours, agreement)
        difference = once.weights_ @ np.abs(mixture.means - once.means_).mean(axis=1)
        kind = "exact" if agreement == 1 else "with preselection"
        rows.append(
            {
                "work": f"GMM EM iteration, {len(start):,} components, {kind}",
                "ours_seconds": seconds,
                "peer": "scikit-learn GaussianMixture (float32)",
                "peer_seconds": peer_seconds,
                "target": target,
                "check": f"log-likelihood a frame {likelihood:.4f} against "
                f"{once.lower_bound_:.4f}; the new means differ by {difference:.1g}",
            }
        )
    return rows


def _tokenizing(mixture: Mixture, training: Array, unseen: Array) -> dict:
    selectors = Selector.fit(mixture, training, agreement=_AGREEMENT), Selector(mixture)
    (fast, (found, _)), (slow, (exact, _)) = (_timed(each.best, unseen, 10) for each in selectors)
    return {
        "work": f"GMM tokenizing, {len(mixture):,} components, 10 best",
        "ours_seconds": fast,
        "peer": "our own exact scoring",
        "peer_seconds": slow,
        "target": 5.0,
        "check": f"same best component on {np.mean(found[:, 0] == exact[:, 0]):.1%} of new frames",
    }
