import pytest
from spoken_clips import clips_by_language, two_languages

from spoken_lid import Recognizer


@pytest.fixture
def recognizer(model):
    """A new one for each test, so that a test may alter it."""
    return Recognizer.load(model)


@pytest.fixture
def clip(corpus):
    return next(iter(clips_by_language(corpus).values()))[0]


@pytest.fixture
def two(corpus):
    return two_languages(corpus)
