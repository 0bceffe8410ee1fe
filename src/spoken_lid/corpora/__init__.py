"""Reading a corpus of any layout into a manifest, checking it, and drawing its splits and folds."""

from spoken_lid.corpora.checks import check_corpus
from spoken_lid.corpora.reading import Corpus, has_layout, list_corpus, read_corpus, save_corpus

__all__ = ["Corpus", "check_corpus", "has_layout", "list_corpus", "read_corpus", "save_corpus"]
