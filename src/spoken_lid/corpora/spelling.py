"""Matching a corpus's labels to those of a model, or of another corpus."""

from collections.abc import Collection

import pandas as pd

from spoken_lid.corpora.manifest import label_key
from spoken_lid.formats.language_names import language_code, language_tag


def spelt_as(labels: pd.Series, known: Collection[str]) -> pd.Series:
    """Each label in the ``known`` spelling, where there is one: Wolof and wol are wo."""
    by_tag = {language_tag(name): name for name in known}
    by_key = {label_key(name): name for name in known}

    def spelt(label: str) -> str:
        if tag := language_tag(label):  # Ga is not ga, which is Irish
            return by_tag.get(tag, label)
        return by_key.get(label_key(label), label)

    return labels.map({x: x if x in known else spelt(x) for x in set(labels)})


def in_known_languages(corpus: pd.DataFrame, known: Collection[str]) -> pd.DataFrame:
    """A manifest in the ``known`` spellings, in which a variety such as sv-SE is a dialect of sv.

    As a language of its own, it would compete with sv.
    """
    labels = spelt_as(corpus["language"], known)
    whole = spelt_as(labels.map({x: language_code(x) or x for x in set(labels)}), known)
    is_variety = ~labels.isin(known) & whole.isin(known)
    return corpus.assign(
        language=labels.mask(is_variety, whole),
        dialect=corpus["dialect"].mask(is_variety & (corpus["dialect"] == ""), labels),
    )
