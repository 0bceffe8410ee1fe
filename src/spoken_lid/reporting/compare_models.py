"""Saved models side by side on one corpus, such as one before and after it learnt a language."""

from collections.abc import Mapping

import pandas as pd
from scipy.stats import binomtest

from spoken_lid import corpora
from spoken_lid.audio import Recording
from spoken_lid.core.files import AnyPath
from spoken_lid.errors import AudioError, CorpusError
from spoken_lid.recognition.recognizer import Recognizer
from spoken_lid.reporting.evaluation import corpus_settings, with_truth
from spoken_lid.reporting.results import format_grid

_SIGNIFICANT = 0.05


def compare_models(recognizers: Mapping[str, Recognizer], corpus: AnyPath) -> str:
    """Each language's share of right answers, as `identify` gives them with default settings.

    The corpus's test rows are used, or all of its rows if it has none, but never a recording that
    trained one of the models. Each later model is tested against the first, by McNemar's test.
    """
    models = [recognizer.model for recognizer in recognizers.values()]
    settings = corpus_settings(models[-1], {}).corpus
    rows = corpora.read_corpus(corpus, settings)
    rows = rows[rows["split"] == "test"] if (rows["split"] == "test").any() else rows
    count = len(rows)
    for card in filter(None, (model.card for model in models)):
        rows = rows[~card.trained_on(Recording.from_manifest(rows))]
    right = {}
    for name, recognizer in recognizers.items():
        answers = recognizer.identify_many(Recording.from_manifest(rows))
        truths = with_truth(rows, settings, recognizer.languages)["truth"]
        right[name] = [
            None if isinstance(answer, AudioError) else answer.language == truth
            for answer, truth in zip(answers, truths, strict=True)
        ]
    table = pd.DataFrame(right, index=rows["language"]).dropna().astype(bool)
    if table.empty:
        raise CorpusError(f"{corpus} has no readable recording that is new to the models")
    groups = [*table.groupby(level=0), ("All", table)]
    lines = [[str(name), str(len(own)), *(f"{x:.1%}" for x in own.mean())] for name, own in groups]
    first, *others = table
    notes = [_test(table[first], table[name]) for name in others]
    if left_out := count - len(table):
        notes.append(f"Left out: {left_out} recordings that trained a model or are unreadable.")
    return "\n".join([format_grid([["Language", "Clips", *table], *lines], left=[0]), "", *notes])


def _test(before: pd.Series, after: pd.Series) -> str:
    gained, lost = int((after & ~before).sum()), int((before & ~after).sum())
    p = binomtest(gained, gained + lost).pvalue if gained + lost else 1.0
    verdict = "within the noise" if p >= _SIGNIFICANT else "better" if gained > lost else "worse"
    return (
        f"{after.name} gains {gained} clips and loses {lost} against {before.name}: "
        f"{verdict} (p = {p:.2g})."
    )
