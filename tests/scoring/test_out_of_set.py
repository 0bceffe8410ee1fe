"""The out-of-set model, on scorers that really are trained without some languages."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

from spoken_lid.core import storage
from spoken_lid.metrics import binary_cllr
from spoken_lid.scoring.out_of_set import OutOfSetModel

KNOWN = 5


class World:
    """Languages are Gaussians, whose noise falls with the seconds of speech."""

    def __init__(self, kinds, known=KNOWN):
        self.random, self.kinds, self.known = np.random.default_rng(0), kinds, known
        self.means = self.random.normal(size=(60, 12))
        vectors, _, labels = self.speak(range(known), 1000)
        self.lda = LinearDiscriminantAnalysis(solver="lsqr").fit(vectors, labels)

    def speak(self, languages, count):
        labels = self.random.choice(list(languages), count)
        seconds = self.random.uniform(1, 10, count)
        noise = 1.5 * self.random.normal(size=(count, 12)) / np.sqrt(seconds)[:, None]
        return self.means[labels] + noise, seconds, labels

    def scores(self, languages, count=1000):
        """Streams, fused scores, seconds and targets."""
        vectors, seconds, labels = self.speak(languages, count)
        compared = self.lda.decision_function(vectors)
        if self.known == 2:
            compared = np.column_stack([-compared, compared])
        compared = compared - compared.mean(axis=1, keepdims=True)
        streams = {
            "compared": compared,
            "distance": -np.linalg.norm(vectors[:, None] - self.means[: self.known], axis=2),
            "offset": compared + 100 * self.random.normal(size=(count, 1)),
            "silent": np.zeros_like(compared),
        }
        chosen = np.stack([streams[kind] for kind in self.kinds], axis=1)
        return chosen, compared, seconds, np.where(labels < self.known, labels, -1)

    def judge(self, model, others=range(20, 60)):
        """Probabilities for new speech in the known languages, and in others."""
        return [model.predict(*self.scores(each)[:3]) for each in (range(self.known), others)]

    def unfitted(self):
        return OutOfSetModel(np.array(self.kinds) == "distance")

    def fit(self):
        return self.unfitted().fit(*self.scores(range(self.known)))


def area(inside, outside):
    return roc_auc_score(np.repeat([0, 1], [len(inside), len(outside)]), np.append(inside, outside))


def cllr(inside, outside):
    return binary_cllr(*(np.log(p) - np.log1p(-p) for p in (outside, inside)))


@pytest.mark.parametrize(("known", "most_bits"), [(2, 1.0), (KNOWN, 0.8)])
@pytest.mark.parametrize("kind", ["compared", "offset"])
def test_scores_that_only_compare_languages_give_useful_probabilities(kind, known, most_bits):
    world = World([kind], known)
    inside, outside = world.judge(world.fit())
    assert area(inside, outside) > 0.8
    assert cllr(inside, outside) < most_bits  # always answering 0.5 costs 1 bit


def test_absolute_evidence_is_used():
    plain, world = World(["compared"]), World(["compared", "distance", "silent"])
    model = world.fit()
    assert area(*world.judge(model)) > 0.95
    assert cllr(*world.judge(model)) < 0.6 * cllr(*plain.judge(plain.fit()))


def test_real_speech_in_other_languages_is_learnt_from():
    world = World(["compared", "distance"])
    world.means[20:] = world.means[0] + 0.5 * world.random.normal(size=(40, 12))  # close kin
    own, others = world.scores(range(KNOWN)), world.scores(range(20, 40), 300)
    taught = world.unfitted().fit(*map(np.concatenate, zip(own, others, strict=True)))
    simulated = world.unfitted().fit(*own)
    unseen = range(40, 60)
    assert cllr(*world.judge(taught, unseen)) < 0.9 < cllr(*world.judge(simulated, unseen))


def test_longer_foreign_recordings_do_not_make_long_speech_foreign():
    """The scores are pure noise, so the right answer is 0.5 at every length."""
    random = np.random.default_rng(0)
    streams, targets = random.normal(size=(2000, 1, 3)), np.append(np.arange(1000) % 3, [-1] * 1000)
    seconds = np.where(targets < 0, 30, random.uniform(1, 10, 2000))
    model = OutOfSetModel(np.array([False])).fit(streams, streams[:, 0], seconds, targets)
    for length in (1, 10):
        result = model.predict(streams, streams[:, 0], np.full(2000, length))
        assert result.mean() == pytest.approx(0.5, abs=0.1)


def test_training_on_one_length_does_not_make_shorter_speech_foreign():
    world = World(["compared", "distance"])
    streams, fused, _, targets = world.scores(range(KNOWN), 100)
    model = world.unfitted().fit(streams, fused, world.random.uniform(9.7, 10, 100), targets)
    for length in (0.5, 3, 10, 30):
        assert np.mean(model.predict(streams, fused, np.full(100, length)) > 0.8) < 0.1


def test_a_language_that_is_ruled_out_is_out_of_set():
    world = World(["compared", "distance"])
    model, (streams, fused, seconds, _) = world.fit(), world.scores([0])
    assert np.median(model.predict(streams, fused, seconds)) < 0.1
    fused[:, 0] = -np.inf
    assert np.median(model.predict(streams, fused, seconds)) > 0.9


def test_a_better_fit_never_raises_the_probability():
    world = World(["compared", "distance", "offset"])
    model, (streams, fused, seconds, _) = world.fit(), world.scores(range(60))
    better = streams + (fused == fused.max(axis=1, keepdims=True))[:, None]
    assert (model.predict(better, fused, seconds) <= model.predict(streams, fused, seconds)).all()


def test_it_survives_saving(tmp_path):
    world = World(["compared", "distance"])
    model, scores = world.fit(), world.scores(range(60), 20)[:3]
    storage.save(model, tmp_path / "model")
    loaded = storage.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(*scores), model.predict(*scores))


@given(st.integers(2, 12), st.integers(2, 4), st.booleans(), st.integers(0, 99))
def test_any_small_corpus_gives_probabilities(sessions, targets, same_length, seed):
    random = np.random.default_rng(seed)
    streams = random.normal(size=(sessions, 2, targets))
    seconds = np.full(sessions, 3.0) if same_length else random.uniform(0.1, 45, sessions)
    labels = random.integers(targets, size=sessions)
    model = OutOfSetModel(np.ones(streams.shape[1], bool)).fit(
        streams, streams[:, 0], seconds, labels
    )
    result = model.predict(1e3 * streams, streams[:, 0], np.geomspace(0.1, 45, sessions))
    assert ((result >= 0) & (result <= 1)).all()
