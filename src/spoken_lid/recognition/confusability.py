"""How much speech one language takes from the others, estimated without their audio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.storage import Stored
from spoken_lid.scoring.cosine import CosineScorer
from spoken_lid.scoring.fusion import merge_classes
from spoken_lid.systems.base import System

# The ranges from which each rival is given an advantage in nats, as a prior gives one, and a gain
# on its cosines, as a language that was added from a few clips has.
_ADVANTAGES, _GAINS = (-1.0, 3.5), (1.0, 2.0)
_SESSIONS_FOR_HALF = 5  # a language's own lead then counts as much as the usual one


@dataclass
class Confusability(Stored, tag="confusability"):
    """A summary of held-out scores: the chance that a rival wins a session of a language.

    Its log odds are linear in the similarity of their means, in the lead by which that language
    usually wins, and in the rival's advantage from the prior. A gain on the rival's cosines scales
    up their noise too, so it divides all of those.
    """

    weights: Annotated[Array, "_"]
    """Of the `_features`, and a constant."""
    leads: dict[str, float]
    """Nats. A language that is missing has their mean."""

    @classmethod
    def fit(
        cls, fused: Array, cosines: Array, truths: Array, targets: Sequence[str], similar: Array
    ) -> Self:
        """From held-out (sessions, targets) log-likelihoods, and the `similarities`.

        ``cosines`` is the part of ``fused`` that a gain multiplies.
        """
        from sklearn.linear_model import LogisticRegression

        second, first = np.sort(fused, axis=1)[:, -2:, None].transpose(1, 0, 2)
        behind = np.where(fused == first, second, first) - fused
        own = -behind[np.arange(len(truths)), truths]
        counts, totals = (np.bincount(truths, each, len(targets)) for each in (None, own))
        leads = (totals + _SESSIONS_FOR_HALF * own.mean()) / (counts + _SESSIONS_FOR_HALF)
        is_rival = truths[:, None] != np.arange(len(targets))
        rows, rivals = np.nonzero(is_rival & np.isfinite(similar[truths]))
        random = np.random.default_rng(0)
        advantages, gains = (random.uniform(*each, len(rows)) for each in (_ADVANTAGES, _GAINS))
        scaled = gains * similar[truths[rows], rivals]
        features = _features(scaled, leads[truths[rows]], advantages, gains)
        wins = behind[rows, rivals] < advantages + (gains - 1) * cosines[rows, rivals]
        # One win and one loss more keep it defined on a corpus in which no rival ever wins.
        fitted = LogisticRegression(C=100).fit(
            np.vstack([features, features[[0, 0]]]), np.append(wins, [True, False])
        )
        weights = np.append(fitted.coef_, fitted.intercept_)
        return cls(weights, {targets[n]: float(leads[n]) for n in np.flatnonzero(counts).tolist()})

    def shares_taken(self, similar: Mapping[str, float], advantages: Array, gain: float) -> Array:
        """(..., languages) the share of each one's speech that a rival takes.

        ``similar`` has each language's similarity to it, and (..., languages) ``advantages`` its
        advantage in nats.
        """
        usual = np.mean([*self.leads.values()])
        leads = np.array([self.leads.get(name, usual) for name in similar])
        features = _features(np.array([*similar.values()]), leads, advantages, np.array(gain))
        return 1 / (1 + np.exp(-features @ self.weights[:-1] - self.weights[-1]))


def _features(similar: Array, leads: Array, advantages: Array, gains: Array) -> Array:
    return np.stack(np.broadcast_arrays(similar, leads, advantages, 1), axis=-1) / gains[..., None]


def similarities(systems: Sequence[System], class_targets: list[str]) -> Array:
    """(targets, targets) each column's cosine with the row's mean, times the column's gain.

    So the gains are on the diagonal. A target without speech has NaN.
    """
    scorers = [each for system in systems for each in system.scorers.values()]
    means = [each.means_ for each in scorers if isinstance(each, CosineScorer)]
    by_class = np.mean([each.similarities() for each in means], axis=0)
    # Multiplied up, the mean likelihood of a target's classes is nearly their largest.
    merged = merge_classes(merge_classes(100 * by_class, class_targets).T, class_targets).T / 100
    trained = np.array(class_targets)[means[0].speakers_ > 0]
    has_speech = np.isin(sorted(set(class_targets)), trained)
    return np.where(np.outer(has_speech, has_speech), merged, np.nan)
