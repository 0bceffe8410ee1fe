"""Reading a corpus of any layout into a manifest, checking it, and drawing its splits and folds."""

from spoken_lid.corpora.checks import CorpusReport, Problem, check_corpus
from spoken_lid.corpora.folds import assign_folds
from spoken_lid.corpora.layouts.callfriend import read_callfriend
from spoken_lid.corpora.layouts.ldc import LDC_READERS, join_ldc
from spoken_lid.corpora.layouts.lre import format_nist_results, read_lre03, read_lre05, read_lre96
from spoken_lid.corpora.listing import Listing
from spoken_lid.corpora.manifest import (
    COLUMNS,
    SPLITS,
    build_manifest,
    class_labels,
    label_key,
    target_labels,
)
from spoken_lid.corpora.reading import Corpus, has_layout, list_corpus, read_corpus, save_corpus
from spoken_lid.corpora.splits import carve_dev, check_speakers, merge_dev

__all__ = [
    "COLUMNS",
    "LDC_READERS",
    "SPLITS",
    "Corpus",
    "CorpusReport",
    "Listing",
    "Problem",
    "assign_folds",
    "build_manifest",
    "carve_dev",
    "check_corpus",
    "check_speakers",
    "class_labels",
    "format_nist_results",
    "has_layout",
    "join_ldc",
    "label_key",
    "list_corpus",
    "merge_dev",
    "read_callfriend",
    "read_corpus",
    "read_lre03",
    "read_lre05",
    "read_lre96",
    "save_corpus",
    "target_labels",
]
