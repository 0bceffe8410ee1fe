import numpy as np
import pytest
from langcodes.data_dicts import LANGUAGE_ALPHA3

from spoken_lid.errors import ParameterError
from spoken_lid.recognition.candidates import Candidates, find_language, find_languages

TARGETS = ["de", "en", "fr"]


@pytest.mark.parametrize(
    ("languages", "priors", "expected"),
    [
        (None, None, [1 / 3] * 3),
        (["EN ", "fr"], None, [0, 0.5, 0.5]),
        (["de-DE", "French"], None, [0.5, 0, 0.5]),
        (None, {"eng": 0.8}, [0.1, 0.8, 0.1]),
        (None, {"en": 0.7, "German": 0.3}, [0.3, 0.7, 0]),
        (None, {"en": 3}, [0.2, 0.6, 0.2]),
        ("de,en", {"en": 0.9}, [0.1, 0.9, 0]),
    ],
)
def test_priors(languages, priors, expected):
    np.testing.assert_allclose(Candidates.choose(TARGETS, languages, priors).priors, expected)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1 / 9, 4 / 9, 4 / 9]),  # fr was added since, and weighs as much as any
        ({"closed_set": True, "priors": {}}, [1 / 9, 4 / 9, 4 / 9]),
        ({"priors": "flat"}, [1 / 3] * 3),
        ({"priors": {"fr": 0.5}}, [0.25, 0.25, 0.5]),
        ({"languages": "de,en"}, [0.5, 0.5, 0]),
    ],
)
def test_a_models_prior_holds_unless_the_user_knows_better(options, expected):
    chosen = Candidates.choose(TARGETS, default_prior={"de": 1, "en": 4}, **options)
    np.testing.assert_allclose(chosen.priors, expected)


def test_a_listed_unknown_shares_its_prior_among_other_languages_and_those_the_model_lacks():
    usual = {"de": 1, "en": 3, "fr": 9}
    chosen = Candidates.choose(TARGETS, "fr, Unknown", unknown_prior=0.5, default_prior=usual)
    assert chosen.labels == ["fr"]
    assert chosen.outside_prior == pytest.approx(0.1)
    np.testing.assert_allclose((1 - chosen.outside_prior) * chosen.priors, [0.1, 0.3, 0.5])
    every = Candidates.choose(TARGETS, [*TARGETS, "unknown"])
    assert every.outside_prior == Candidates.choose(TARGETS).outside_prior == 0.2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"languages": ["xx", "en"]}, "no language 'xx'; it knows de, en, fr"),
        ({"languages": ["en"]}, "at least two"),
        ({"languages": ["en", "English"]}, "at least two"),
        ({"priors": {"en": -1}}, "at least 0"),
        ({"priors": {"en": float("nan")}}, "at least 0"),
        ({"priors": {"de": 0.2, "German": 0.3}}, "de twice"),
        ({"languages": ["en", "de"], "priors": {"fr": 0.5}}, "leaves out"),
        ({"unknown_prior": 1}, "under 1"),
        ({"unknown_prior": float("nan")}, "under 1"),
        ({"unknown_prior": 0.3, "closed_set": True}, "rules unknown out"),
        ({"unknown_prior": 0.3, "languages": "de,en"}, "list it too"),
        ({"languages": "de,en,unknown", "closed_set": True}, "rules unknown out"),
        ({"languages": ["unknown"]}, "at least two"),
        ({"languages": "de,unknown", "unknown_prior": 0}, "at least two"),
        ({"languages": "de,unknown", "priors": {"unknown": 0.5}}, "the unknown prior"),
        ({"priors": "even"}, 'must be "flat" or'),
    ],
)
def test_impossible_candidates_are_refused(options, message):
    with pytest.raises(ParameterError, match=message):
        Candidates.choose(TARGETS, **options)


def test_a_language_stands_for_all_of_its_regions_but_no_region_for_another():
    targets = ["en-GB", "en_us", "German", "zh"]
    found = [find_languages(name, targets) for name in ("English", "en-US", "deu", "cmn")]
    assert found == [[0, 1], [1], [2], [3]]
    priors = Candidates.choose(targets, priors={"en": 0.8}).priors
    np.testing.assert_allclose(priors, [0.4, 0.4, 0.1, 0.1])
    with pytest.raises(ParameterError, match="no language 'en-AU'"):
        find_languages("en-AU", targets)
    with pytest.raises(ParameterError, match="could be en-GB or en_us"):
        find_language("en", targets)


def test_a_mistake_among_many_languages_gets_a_short_hint():
    targets = sorted(code for code in LANGUAGE_ALPHA3 if len(code) == 2)
    with pytest.raises(ParameterError, match=r"did you mean de \(German\)") as raised:
        find_languages("Germna", targets)
    assert len(str(raised.value)) < 160
