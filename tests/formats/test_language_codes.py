import langcodes
import pytest

from spoken_lid import Recognizer
from spoken_lid.errors import ParameterError
from spoken_lid.formats.language_codes import CODES, spell, spell_answer, spell_label


@pytest.mark.parametrize(
    ("label", "expected"),
    {
        "de": ("de", "ger", "deu"),
        "German": ("de", "ger", "deu"),
        "zh-TW": ("zh", "chi", "zho"),
        "yue": ("yue", "chi", "yue"),
        "jv": ("jw", "jav", "jav"),
        "tl": ("tl", "tgl", "tgl"),
        "nb": ("no", "nob", "nob"),
        "zu": ("unknown", "zul", "zul"),
        "kea": ("unknown", "mis", "kea"),
        "my village": ("unknown", "mis", "mis"),
        "man": ("unknown", "mis", "mis"),
        "unknown": ("unknown", "und", "und"),
        None: (None, None, None),
    }.items(),
)
def test_labels_are_spelled_as_each_list_has_them(label, expected):
    assert tuple(spell_label(label, codes) for codes in CODES) == expected


def test_the_ready_languages_agree_with_whisper_and_with_langcodes():
    whisper = pytest.importorskip("transformers.models.whisper.tokenization_whisper").LANGUAGES
    labels = Recognizer.load("ready-fast").languages
    assert {spell(label, "whisper") for label in labels} - {None} == set(whisper)
    for label in labels:
        language = langcodes.Language.get(label, normalize=False)
        assert spell(label, "iso639-3") == language.to_alpha3()
        assert len(label) > 2 or spell(label, "iso639-2") == language.to_alpha3("B")


def test_a_whole_answer_is_spelled_and_shares_of_one_code_add_up():
    answer = {"language": "zh", "name": "Chinese", "closest": "zh", "scores": {"zh": 1, "yue": 0}}
    answer |= {"shares": {"zh": 0.75, "yue": 0.25}, "timeline": [{"start": 0, "language": "yue"}]}
    assert spell_answer(answer, "iso639-2") == answer | {
        "language": "chi",
        "closest": "chi",
        "shares": {"chi": 1},
        "timeline": [{"start": 0, "language": "chi"}],
    }
    with pytest.raises(ParameterError, match="iso639-3"):
        spell_answer(answer, "iso")
