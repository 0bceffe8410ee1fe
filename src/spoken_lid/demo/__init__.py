"""A synthetic corpus shaped like CallFriend, so that the pipelines run with no download."""

from spoken_lid.demo.corpus import DEMO_NOTICE, PHONES_FILE, synthesise_corpus
from spoken_lid.demo.varieties import RECOGNIZER_LANGUAGES

__all__ = ["DEMO_NOTICE", "PHONES_FILE", "RECOGNIZER_LANGUAGES", "synthesise_corpus"]
