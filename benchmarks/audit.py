"""`audit` on part of main15 with 5% of its labels swapped, with copies and without."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import softmax

from benchmarks.timing import Bench
from spoken_lid.archive.audit import audit_corpus
from spoken_lid.corpora import read_corpus
from spoken_lid.reporting.trials import SCORE, scored_languages

SWAPPED_SHARE = 0.05
CLIPS_A_LANGUAGE = 20
COPIES = {"default": {}, "four copies": {"augment.copies": "crop+speed+noise+telephone"}}


def run(bench: Bench, seeds: tuple[int, ...] = (0, 1, 2, 3)) -> Iterator[dict]:
    rows = read_corpus(bench.speech / "main15.csv").query("split == 'train'")
    clean = rows.groupby("language").sample(CLIPS_A_LANGUAGE, random_state=0)
    clean = clean.assign(dialect="").reset_index(drop=True)
    languages = sorted(set(clean["language"]))
    settings = {"data_dir": bench.folder, "encoder.model": "openai/whisper-base", "workers": 1}
    for seed in seeds:
        random, manifest = np.random.default_rng(seed), clean.copy()
        swapped = random.choice(len(clean), round(SWAPPED_SHARE * len(clean)), replace=False)
        for row in swapped:
            others = [name for name in languages if name != clean["language"][row]]
            manifest.loc[row, "language"] = random.choice(others)
        for label, changes in COPIES.items():
            start = time.process_time()
            audit = audit_corpus(manifest, parameters=settings | changes)
            seconds = time.process_time() - start
            ours = _found(audit.rows["row"].to_numpy(), swapped, audit.wrong_labels)
            yield {
                "work": f"{len(swapped)} of {len(clean):,} labels swapped, seed {seed}, {label}",
                "ours_seconds": seconds,
                "check": f"ours: {ours}; cleanlab: {_cleanlab(audit.rows, swapped)}",
            }


def _cleanlab(rows: pd.DataFrame, swapped: np.ndarray) -> str:
    from cleanlab.count import num_label_issues
    from cleanlab.rank import get_label_quality_scores

    rows, languages = rows.dropna(subset="probability"), scored_languages(rows)
    probabilities = softmax(rows[[SCORE + name for name in languages]].to_numpy(), axis=1)
    labels = pd.Index(languages).get_indexer(rows["truth"])
    order = np.argsort(get_label_quality_scores(labels, probabilities))
    return _found(rows["row"].to_numpy()[order], swapped, num_label_issues(labels, probabilities))


def _found(ranking: np.ndarray, swapped: np.ndarray, estimate: float) -> str:
    sizes = len(swapped), 2 * len(swapped)
    found = (f"{np.isin(swapped, ranking[:size]).sum()} in the top {size}" for size in sizes)
    return f"{', '.join(found)}, estimates {estimate:.0f}"
