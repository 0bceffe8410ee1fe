"""Background models on speech, and the four systems from corpus to saved model."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config
from support import read_manifest, results, sessions_for, train_model

from spoken_lid import Recognizer
from spoken_lid.audio import Speech
from spoken_lid.core.cache import write_record
from spoken_lid.core.storage import fingerprint
from spoken_lid.errors import ParameterError
from spoken_lid.parameters.acoustic import BackgroundSettings, GmmFeatureSettings
from spoken_lid.parameters.root import Parameters
from spoken_lid.systems.acoustic.front_end import GmmFrontEnd
from spoken_lid.systems.registry import SYSTEMS

NAMES = ["gmm_ubm", "gmm_svm", "gmm_unigram", "gmm_bigram"]
FEMALE = np.arange(20) % 2 == 1


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    """Two classes of five-second hums, by turns low and high in pitch."""
    folder, rng = tmp_path_factory.mktemp("speech"), np.random.default_rng(0)
    time = np.arange(40_000) / 8000
    for row, female in enumerate(FEMALE):
        pitch = rng.uniform(200, 240) if female else rng.uniform(100, 130)
        levels = np.repeat(rng.uniform(0.1, 1, (12, 50)), 800, axis=1)
        samples = (levels * np.sin(2 * np.pi * pitch * np.outer(range(1, 13), time))).sum(axis=0)
        speech = Speech.normalised(samples.astype(np.float32), 8000, np.array([[0, 5.0]]))
        write_record(speech.to_record(), folder / str(row))
    files = np.array([str(folder / str(row)) for row in range(20)])
    return replace(sessions_for(np.repeat([0, 1], 10)), files=files, keys=np.arange(20).astype(str))


def fitted(sessions, **settings):
    return GmmFrontEnd(GmmFeatureSettings(), BackgroundSettings(**settings)).fit(sessions)


def test_the_size_follows_the_amount_of_speech(sessions):
    sizes = [len(fitted(each).selectors_[0].mixture) for each in (sessions[:5], sessions)]
    assert sizes == [16, 32]


def test_genders_get_their_own_components_without_labels(sessions):
    front_end = fitted(sessions, components=4, gender_dependent=True)
    for female, record in zip(FEMALE, front_end.transform(list(sessions.speech())), strict=True):
        assert set(record["components"].ravel()) == ({4, 5, 6, 7} if female else {0, 1, 2, 3})


def test_gender_labels_overrule_pitch_in_training(sessions):
    swapped = replace(sessions, genders=np.where(FEMALE, "male", "female"))
    by_pitch, by_label = (
        fitted(each, components=4, gender_dependent=True).selectors_ for each in (sessions, swapped)
    )
    assert fingerprint(by_pitch[0]) == fingerprint(by_label[1]) != fingerprint(by_label[0])


def test_little_speech_or_a_single_gender_gets_one_model(sessions, caplog):
    assert len(fitted(sessions, components=4).selectors_) == 1
    assert len(fitted(sessions[FEMALE], components=4, gender_dependent=True).selectors_) == 1
    assert "one gender" in caplog.text


def test_an_mlm_has_a_size_for_each_language(sessions):
    front_end = fitted(
        sessions, background="mlm", components=8, language_components={"class000": 2}
    )
    weights = front_end.selectors_[0].mixture.weights
    assert len(weights) == 2 + 4
    assert weights[:2].sum() == pytest.approx(0.5)
    with pytest.raises(ParameterError, match=r"names Klingon, but .* are class000, class001"):
        fitted(sessions, background="mlm", language_components={"Klingon": 2})


def test_mlm_adapt_repeats_one_small_ubm_with_other_means(sessions):
    front_end = fitted(sessions, background="mlm_adapt", components=8, merge_threshold=0)
    mixture = front_end.selectors_[0].mixture
    assert mixture.variances[:4] == pytest.approx(mixture.variances[4:], rel=1e-4)
    assert np.abs(mixture.means[:4] - mixture.means[4:]).max() > 0.01
    merged = fitted(sessions, background="mlm_adapt", components=8, merge_threshold=50)
    assert len(merged.selectors_[0].mixture) == 4


@pytest.mark.parametrize("background", ["mlm", "mlm_adapt"])
def test_without_its_fold_a_session_fits_a_labelled_model_less_well(sessions, background):
    front_end = fitted(sessions, background=background, components=32)
    records = front_end.transform(list(sessions[sessions.folds == 0].speech()))
    frames = np.concatenate([record["frames"] for record in records])
    seen, unseen, other = (
        each.selectors_[0].mixture.log_likelihood(frames).mean()
        for each in (front_end, front_end.without_fold(0), front_end.without_fold(1))
    )
    assert unseen < min(seen, other) - 0.1
    assert front_end.for_identification([]).held_out_ == [{}]


def test_workers_do_not_change_the_model(sessions):
    many = sessions[np.tile(np.arange(20), 4)]
    with parallel_config("threading", n_jobs=2):
        parallel = fitted(many, components=8)
    assert fingerprint(parallel) == fingerprint(fitted(many, components=8))


def test_memory_does_not_grow_with_the_speech(sessions):
    def peak(repeats):
        tracemalloc.start()
        fitted(sessions[np.tile(np.arange(20), repeats)], components=24, iterations=1)
        largest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return largest

    peak(1)  # imports and caches
    assert peak(14) < 1.2 * peak(4)


def test_systems_share_a_front_end_only_if_their_backgrounds_agree():
    def front_ends(changes):
        parameters = Parameters().changed(changes)
        return len({SYSTEMS[name](parameters).front_end_name for name in NAMES})

    assert front_ends({"gmm_svm.relevance": 9}) == 2
    assert front_ends({"gmm_ubm.background": "mlm"}) == 3
    assert front_ends({f"{name}.components": 64 for name in NAMES}) == 1


def test_the_four_systems_learn_and_fuse(corpus, small):
    model = train_model(corpus, NAMES, small | {"gmm_svm.scoring": "svm+pushed+codes"})
    accuracies = results(model.parents[1], "fusion")["accuracy"]
    assert accuracies[NAMES].min() > 0.5
    assert accuracies["fusion"] > 0.8


def test_the_paper_preset_trains_on_two_languages_of_ten_clips(corpus, small, tmp_path):
    table = read_manifest(corpus)
    table = table[table["language"].isin(table["language"].unique()[:2])]
    table.groupby("language").head(10).to_csv(tmp_path / "few.csv", index=False)
    sizes = {f"{name}.components": 32 for name in NAMES}
    recognizer = Recognizer.load(train_model(tmp_path / "few.csv", NAMES, small | sizes, "paper"))
    answers = [recognizer.identify(path).language for path in table["path"]]
    assert np.mean(answers == table["language"]) > 0.7
