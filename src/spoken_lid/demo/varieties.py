"""The demo's classes, and random words for them to say."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.errors import import_extra

_LATIN = "a-zß-öø-ÿĀ-ưẠ-ỹ"
_VOCABULARY_SIZE = 5000
_SENTENCE_WORDS = (5, 15)


class Variety(NamedTuple):
    """A language, or one of its dialects."""

    language: str
    dialect: str
    voice: str
    """The name of espeak-ng's voice file."""
    word_list: str
    """wordfreq's code for the language."""
    letters: str
    """The characters that the voice can read, as the inside of a regular expression's class."""
    accent: str = ""
    """Lines added to the voice file."""

    @property
    def name(self) -> str:
        return self.dialect or self.language


# espeak-ng has one Mandarin accent. Taiwan's is imitated by taking away the retroflexes.
_NO_RETROFLEXES = "".join(
    f"replace 0 {pair}\n" for pair in ("ts.h tsh", "ts. ts", "s. s", "i. i[", "z. z", "@r @")
)

# Ordered so that the first few already have recognizer languages and a pair of dialects.
VARIETIES = (
    Variety("English", "American English", "en-US", "en", "a-z"),
    Variety("Korean", "", "ko", "ko", "가-힣"),
    Variety("English", "Caribbean English", "en-029", "en", "a-z"),
    Variety("French", "", "fr", "fr", _LATIN),
    Variety("German", "", "de", "de", _LATIN),
    Variety("Hindi", "", "hi", "hi", "\u0900-\u0963"),
    Variety("Japanese", "", "ja", "ja", "ぁ-んァ-ヴ"),  # kana only: the voice cannot read kanji
    Variety("Mandarin", "Mainland Mandarin", "cmn", "zh", "\u4e00-\u9fff"),
    Variety("Mandarin", "Taiwan Mandarin", "cmn", "zh", "\u4e00-\u9fff", _NO_RETROFLEXES),
    Variety("Spanish", "European Spanish", "es", "es", _LATIN),
    Variety("Spanish", "Latin American Spanish", "es-419", "es", _LATIN),
    Variety("Arabic", "", "ar", "ar", "\u0621-\u064a"),
    Variety("Farsi", "", "fa", "fa", "\u0621-\u064a\u067e-\u06cc"),
    Variety("Tamil", "", "ta", "ta", "\u0b83-\u0bcd"),
    Variety("Vietnamese", "", "vi", "vi", _LATIN),
)
RECOGNIZER_LANGUAGES = ("English", "Korean", "Mandarin", "Japanese", "Hindi", "Spanish", "German")
"""Those of the paper's seven phone recognizers."""


def random_sentences(variety: Variety, count: int, rng: np.random.Generator) -> list[str]:
    """Common words drawn by their frequency, with no syntax."""
    words, probabilities = _vocabulary(variety.word_list, variety.letters)
    ends = np.cumsum(rng.integers(*_SENTENCE_WORDS, count))
    drawn = np.split(rng.choice(words, ends[-1], p=probabilities), ends[:-1])
    marks = rng.choice(list(".,?"), count, p=[0.6, 0.3, 0.1])
    return [" ".join(sentence) + mark for sentence, mark in zip(drawn, marks, strict=True)]


@cache
def _vocabulary(word_list: str, letters: str) -> tuple[Array, Array]:
    wordfreq = import_extra("wordfreq", extra="demo", purpose="The demo corpus")
    frequencies = wordfreq.get_frequency_dict(word_list, "small")  # the commonest come first
    words = list(filter(re.compile(f"[{letters}]+").fullmatch, frequencies))[:_VOCABULARY_SIZE]
    weights = np.array([frequencies[word] for word in words])
    return np.array(words), weights / weights.sum()
