"""One more language: encoder_vsm on main15, with the other fourteen in the cache."""

from collections.abc import Iterator

from benchmarks.encoder import CLIPS
from benchmarks.timing import Bench, timed_process
from spoken_lid.corpora import read_corpus


def run(bench: Bench) -> Iterator[dict]:
    rows = read_corpus(bench.speech / "main15.csv").query("split == 'train'")
    rows = rows[["path", "language", "speaker"]]
    for encoder in CLIPS:
        work = bench.cold_folder()
        params = f"data_dir={work},encoder.model={encoder}"
        stages = {"14 languages from nothing": rows.query("language != 'tr'"), "one more": rows}
        for stage, own in stages.items():
            own.to_csv(corpus := work / "corpus.csv", index=False)
            command = "train", corpus, "--out", work / "out.model", "--params", params
            yield timed_process("-m", "spoken_lid", *command).row(f"{encoder}, {stage}")
    bench.cold_folder()
