import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spoken_lid.formats.language_names import (
    COMMON_NAMES_PATH,
    english_name,
    language_code,
    language_tag,
    look_up_name,
)


@pytest.mark.parametrize(
    ("code", "labels"),
    [
        ("de", ["de", " DE ", "de-DE", "de_at", "deu", "ger", "German", "deutsch", "deu_Latn"]),
        ("zh", ["zh-TW", "cmn", "cmn_Hans", "Mandarin", "Mandarin Chinese", "Chinese"]),
        ("no", ["no", "nb", "nob", "Norwegian"]),
        ("jv", ["jw", "jav", "Javanese"]),
        ("fil", ["tl", "fil", "Tagalog", "Filipino"]),
        ("bn", ["Bengali", "Bangla"]),
        ("cnh", ["cnh", "Hakha Chin", "hakha_chin"]),
        ("rm", ["rm-sursilv", "Romansh"]),
    ],
)
def test_spellings_of_one_language_share_a_code(code, labels):
    assert [language_code(label) for label in labels] == [code] * len(labels)


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("de", "German"),
        ("GERMAN", "German"),
        ("en_in", "English (India)"),
        ("luo", "Luo"),
        ("tl", "Tagalog"),
        ("nb", "Norwegian Bokmål"),
        ("kab", "Kabyle"),
    ],
)
def test_english_names(label, name):
    assert english_name(label) == name


def test_a_label_that_only_looks_like_a_language_has_no_name():
    labels = "male north unknown other und yes man far jap Germany german_noisy my_class qqq class1"
    assert [label for label in [*labels.split(), "", "\udcff"] if english_name(label)] == []


def test_a_tag_keeps_the_region():
    assert language_tag("en_us") == language_tag("American English") == "en-US"


@given(st.text(max_size=12) | st.from_regex(r"[a-z]{2,3}([-_]\w{1,8}){0,2}", fullmatch=True))
def test_a_label_has_a_name_exactly_when_it_has_a_code(label):
    assert (english_name(label) is None) == (language_code(label) is None)


def test_a_name_with_a_capital_is_no_code_and_hong_kong_speaks_cantonese():
    codes = {"Mon": "mnw", "mon": "mn", "Ga": "gaa", "ga": "ga", "En": "en", "Ko": "ko"}
    codes |= {"zh-HK": "yue", "zh_Hant_HK": "yue", "zh-TW": "zh", "cmn-HK": "zh"}
    assert {label: language_code(label) for label in codes} == codes


def test_the_short_table_of_names_agrees_with_the_full_ones():
    names = json.loads(COMMON_NAMES_PATH.read_bytes())
    assert names["de"] == "German"
    assert names == {label: look_up_name(label) for label in names}
