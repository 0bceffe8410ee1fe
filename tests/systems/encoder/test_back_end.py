"""Labels, layer choice and the scorers, on made-up records whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from spoken_lid.core.arrays import log_softmax
from spoken_lid.core.cache import Records, write_record
from spoken_lid.stages.cross_fitting import speaker_folds
from spoken_lid.systems.encoder.decoder_means import DecoderCosineScorer
from spoken_lid.systems.encoder.families.whisper.scores import WhisperScores
from spoken_lid.systems.encoder.languages import find_code, match_classes, pack_codes
from spoken_lid.systems.encoder.network import STATISTICS
from spoken_lid.systems.encoder.pooling import PooledLayers
from spoken_lid.systems.encoder.ridge import RidgeCodes

CODES = ["en", "de", "nl", "zh", "fa", "hi", "no", "jw", "tl", "he", "yue", "haw", "ht", "sv", "ar"]


@pytest.fixture
def store(tmp_path):
    def write(**columns):
        paths = []
        for row, values in enumerate(zip(*columns.values(), strict=True)):
            record = dict(zip(columns, values, strict=True))
            for name in [name for name in STATISTICS if np.ndim(record.get(name)) == 2]:
                record |= {f"{name}_{n}": each for n, each in enumerate(record.pop(name), 1)}
            if "languages" in record:
                record["language_codes"] = pack_codes(CODES)
            paths.append(tmp_path / str(row))
            write_record(record, paths[-1])
        return Records(paths)

    return write


def heard_as(codes, labels, strength=6.0, seed=0):
    """Whisper's log-probabilities for classes that it takes for these languages."""
    logits = np.random.default_rng(seed).normal(size=(len(labels), len(CODES)))
    logits[np.arange(len(labels)), np.array([CODES.index(c) for c in codes])[labels]] += strength
    return log_softmax(logits)


def evidence(labels, strengths, size, seed):
    """(sessions, layers, size) noise, with class means of these strengths."""
    random = np.random.default_rng(seed)
    means = random.normal(size=(labels.max() + 1, len(strengths), size))
    return random.normal(size=means[labels].shape) + means[labels] * np.array(strengths)[:, None]


@pytest.mark.parametrize(
    ("code", "labels"),
    [
        ("en", ["en", "EN", " English ", "en-US", "en_gb", "eng", "Indian English", "eng_Latn"]),
        ("de", ["deu", "ger", "GERMAN", "Swiss German"]),
        ("nl", ["Flemish", "nld"]),
        ("zh", ["Mandarin", "cmn", "zh-TW", "Chinese (Taiwan)", "mandarin.taiwan"]),
        ("yue", ["yue", "Cantonese"]),
        ("fa", ["Farsi", "Persian", "pes", "fas"]),
        ("ar", ["arb", "Egyptian Arabic"]),
        ("no", ["nb", "nob", "Norwegian"]),
        ("jw", ["jv", "jav", "Javanese"]),
        ("tl", ["fil", "tgl", "Filipino"]),
        ("he", ["iw", "heb"]),
        ("ht", ["Haitian Creole"]),
        (None, ["kab", "Dhivehi", "class 3", "", "--", "qqq", "und", "日本語", "Tamil"]),
    ],
)
def test_labels_name_whispers_languages(code, labels):
    assert [find_code(label, CODES) for label in labels] == [code] * len(labels)


@given(st.text(max_size=12))
def test_any_label_is_a_known_language_or_none(label):
    assert find_code(label, CODES) in [*CODES, None]


def test_a_label_is_believed_only_if_the_speech_bears_it_out(make_sessions):
    sessions = make_sessions(["German", "hi", "no", "west"], 20, ["German", "hi", "no", "Dutch"])
    scores = heard_as(["de", "zh", "no", "nl"], sessions.labels)
    scores[sessions.labels == 1, CODES.index("hi")] -= 1
    expected = [CODES.index("de"), -1, CODES.index("no"), CODES.index("nl")]
    assert match_classes(scores, CODES, sessions).tolist() == expected


def test_a_known_class_scores_whispers_log_odds(make_sessions, store):
    sessions = make_sessions(["de", "en"], 10)
    scores = heard_as(["de", "en"], sessions.labels)
    own = np.exp(scores[:, [1, 0]])
    ours = WhisperScores().fit_score(store(languages=scores), None, sessions)
    np.testing.assert_allclose(ours, np.log(own / (1 - own)), atol=1e-5)


def test_an_unknown_class_shares_the_language_it_is_taken_for(make_sessions, store):
    sessions = make_sessions(["Frisian", "en", "nl"], 20)
    records = store(languages=heard_as(["nl", "en", "nl"], sessions.labels))
    frisian, english, dutch = WhisperScores().fit_score(records, None, sessions)[:20].T
    np.testing.assert_allclose(expit(frisian), expit(dutch) / 2, atol=0.05)
    assert (frisian > english + 2).all()


@pytest.mark.parametrize("has_scores", [True, False])
def test_without_a_known_class_whisper_has_no_say(make_sessions, store, has_scores):
    sessions, scorer = make_sessions(["cnh", "kab"], 10), WhisperScores()
    scores = heard_as(["zh", "ar"], sessions.labels)
    records = store(languages=scores) if has_scores else store(peaks=scores)
    np.testing.assert_array_equal(scorer.fit_score(records, None, sessions), np.zeros((20, 2)))
    np.testing.assert_array_equal(scorer.score(records[:3], None), np.zeros((3, 2)))


@pytest.mark.parametrize(
    ("strengths", "expected"), [([0, 0, 0.4, 0], [3]), ([0.3, 0.3, 0, 0], [1, 2])]
)
def test_cross_validation_finds_the_layers_that_tell(make_sessions, store, strengths, expected):
    sessions = make_sessions(["a", "b", "c", "d"], 100)
    records = store(
        peaks=evidence(sessions.labels, strengths, 24, 0),
        spread=evidence(sessions.labels, strengths, 24, 2),
        attention=evidence(sessions.labels, strengths, 8, 1),
    )
    vectorizer = PooledLayers().fit(records, sessions)
    vectors = vectorizer.transform(records)
    assert vectorizer.layers == expected
    assert (vectors.shape, vectors.dtype) == ((400, 56 * len(expected)), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)
    assert PooledLayers(layer=4).fit(records, sessions).layers == [4]


def test_a_selection_of_layers_is_used_whole(make_sessions, store):
    sessions = make_sessions(["a", "b"], 10)
    values = evidence(sessions.labels, [1, 0, 0], 6, 0)
    records = store(mean_2=values[:, 0], mean_10=values[:, 1], peaks_10=values[:, 2])
    vectorizer = PooledLayers().fit(records, sessions)
    assert vectorizer.pooled_ == {"mean": [2, 10], "peaks": [10]}
    assert vectorizer.transform(records).shape == (20, 18)


def test_a_layer_that_only_repeats_whisper_is_passed_over(make_sessions, store):
    sessions = make_sessions(["de", "en", "nl"], 150)
    scores = heard_as(sessions.classes, sessions.labels, strength=2.5)
    peaks = evidence(sessions.labels, [0.3, 0, 0], 15, 1)
    peaks[:, 2] = scores
    layers = {"peaks": peaks, "spread": peaks, "attention": peaks}
    assert PooledLayers().fit(store(**layers), sessions).layers == [3]
    assert PooledLayers().fit(store(**layers, languages=scores), sessions).layers == [1]


def test_the_cosine_is_low_for_a_new_class(make_sessions, store):
    states = evidence(np.repeat(np.arange(5), 40), [1, 1], 30, 0)
    sessions, records, scorer = (
        make_sessions(list("abcd"), 40),
        store(decoder=states),
        DecoderCosineScorer(),
    )
    held_out = scorer.fit_score(records[:160], None, sessions)
    assert (held_out.argmax(axis=1) == sessions.labels).all()
    assert scorer.score(records[160:], None).max() < np.quantile(held_out.max(axis=1), 0.05)


def test_ridge_weights_are_scikit_learns(make_sessions):
    from sklearn.linear_model import Ridge

    sessions, scorer = make_sessions(list("abc"), 20), RidgeCodes()
    vectors = evidence(sessions.labels, [1], 80, 0)[:, 0].astype(np.float32) / 12
    truth = np.eye(3)[sessions.labels] - 1 / 3
    weights = np.resize([0.5, 1.5], 60)
    sessions = replace(sessions, seconds=6 * weights)
    scores = scorer.fit_score(None, vectors, sessions)
    theirs = [
        Ridge(0.5, fit_intercept=False).fit(vectors[fit], truth[fit], weights[fit]).coef_.T
        for fit, _ in speaker_folds(sessions)
    ]
    np.testing.assert_allclose(scorer.weights_, np.mean(theirs, axis=0), atol=1e-5)
    assert (scores.argmax(axis=1) == sessions.labels).all()


@pytest.mark.parametrize("make", [DecoderCosineScorer, RidgeCodes])
def test_training_sessions_are_scored_by_other_folds(make_sessions, store, make):
    sessions, scorer = make_sessions(list("abcd"), 25), make()
    noise = np.random.default_rng(0).normal(size=(100, 400)).astype(np.float32) / 20
    records = store(peaks=noise)
    held_out = scorer.fit_score(records, noise, sessions)
    assert (held_out.argmax(axis=1) == sessions.labels).mean() < 0.4
