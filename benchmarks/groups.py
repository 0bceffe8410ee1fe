"""`group` on languages that `ready` was built without, and on 100,000 made-up vectors."""

import resource
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.timing import Bench
from spoken_lid import Recognizer, group_archive
from spoken_lid.recognition.clustering import cluster
from spoken_lid.recognition.embeddings import DIMENSIONS, Embedder, Embedding
from tools.ready_models import build, training_rows

# The settings were chosen on twelve other languages.
LEFT_OUT = ["cnh", "cv", "dv", "eo", "fy", "hsb", "kab", "rm", "sah", "tt"]
SIZES = {
    "6 to 10 languages of 20 clips": [[20] * count for count in range(6, 11)] * 8,
    "40, 30, 20, 10, 5 and 5 clips": [[40, 30, 20, 10, 5, 5]] * 20,
    "2 or 3 languages of 20 clips": [[20, 20], [20, 20, 20]] * 10,
    "3 languages of 5 clips": [[5, 5, 5]] * 20,
    "one language of 20 clips": [[20]] * 40,
}


def run(bench: Bench) -> Iterator[dict]:
    yield large_archive(bench.cold_folder())  # first, so that the peak of memory is its own
    rows = training_rows(bench.reference)
    is_left_out = rows["language"].isin(LEFT_OUT)
    folder = build(bench.reference, rows[~is_left_out], ["ready"], "without_ten")
    clips = rows[is_left_out & (rows["collection"] == "commonvoice")]
    clips = speakers_in_turn(clips, np.random.default_rng(0)).groupby("language").head(40)
    vectors = list(Recognizer.load(folder / "06_models/ready.model").embed_many(clips["path"]))
    clips = clips[[vector is not None for vector in vectors]]
    yield from compare(clips, np.array([vector for vector in vectors if vector is not None]))


def speakers_in_turn(clips: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Shuffled so that every speaker comes once, and then again. Some languages have only ten."""
    clips = clips.sample(frac=1, random_state=random)
    return clips.iloc[clips.groupby(["language", "speaker"]).cumcount().argsort(kind="stable")]


def compare(clips: pd.DataFrame, vectors: np.ndarray) -> Iterator[dict]:
    """The adjusted Rand index over random choices of languages and clips."""
    clips, random = clips.reset_index(drop=True), np.random.default_rng(0)
    for work, trials in SIZES.items():
        figures, start = [], time.process_time()
        for sizes in trials:
            quotas = dict(zip(random.permutation(clips["language"].unique()), sizes, strict=False))
            rows = speakers_in_turn(clips, random)
            rows = rows[rows.groupby("language").cumcount() < rows["language"].map(quotas)]
            read = vectors[rows.index].__getitem__
            found, told = (cluster(read, len(rows), count).labels for count in (None, len(sizes)))
            indices = [adjusted_rand_score(rows["language"], each) for each in (found, told)]
            figures.append([*indices, found.max() + 1 == len(sizes)])
        check = "ARI {:.3f}, or {:.3f} if told the number; the number is right in {:.0%}"
        seconds = (time.process_time() - start) / len(trials) / 2
        yield {"work": work, "ours_seconds": seconds, "check": check.format(*np.mean(figures, 0))}


def large_archive(folder: Path, total: int = 100_000, languages: int = 30) -> dict:
    """All of the job but its encoding. The nth language is n² times as rare as the first."""
    random = np.random.default_rng(0)
    shares = 1 / np.arange(1, languages + 1) ** 2
    truth = random.choice(languages, total, p=shares / shares.sum())
    means = random.standard_normal((languages, DIMENSIONS), np.float32)

    def made_up(*_: object) -> Iterator[Embedding]:
        for language in truth:
            noise = random.standard_normal(DIMENSIONS, np.float32)
            yield Embedding(means[language] + 2.2 * noise, "de", [])

    pd.DataFrame({"path": [f"{n}.wav" for n in range(total)]}).to_csv(folder / "all.csv")
    start = time.process_time()
    with patch.object(Embedder, "embeddings", made_up):
        found = group_archive(folder / "all.csv", folder / "groups.csv", model="ready-fast")
    seconds, index = time.process_time() - start, adjusted_rand_score(truth, found.rows["group"])
    return {
        "work": f"{total:,} made-up vectors",
        "ours_seconds": seconds,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000,
        "check": f"{len(found.groups)} of {languages} groups, ARI {index:.3f}",
    }
