"""Build the ready models into the package: ``python -m tools.ready_models MANIFEST...``.

Only the manifests' training rows are used. docs/ready.md describes the speech that they need.
"""

import shutil
import sys
from pathlib import Path

import pandas as pd

from spoken_lid.corpora import read_corpus
from spoken_lid.formats.language_names import english_name
from spoken_lid.project.training import run_pipeline
from spoken_lid.recognition.ready import FOLDER

CREDIT = (
    "Trained on FLEURS (Conneau et al., 2022; Google; CC BY 4.0), Common Voice 6.1 (Mozilla and "
    "its volunteer speakers and validators; CC0) and speechocean762 (Zhang et al., 2021), "
    "on top of OpenAI's Whisper."
)

PAGE = """\
# The languages of the ready models

`make ready` writes this page. Each figure is the share of clips for which `ready` chose the right
one of all its languages; `spoken-lid info` gives the other models' figures.

- **Held out** is by folds of speakers. FLEURS names no speakers, and a language's clips share their
  microphones, so with 15 clips this is rough (±20 points) and flatters.
- **Other collection** is with all of the clip's collection left out for that language. It is nearer
  to what your recordings will get, and is known only for languages that are in two collections.
- A language with no minutes rests on Whisper's knowledge alone, and has not been measured.

| Label | Language | Minutes | Held out % | Other collection % |
|---|---|---|---|---|
"""


def write_page(table: pd.DataFrame) -> None:
    shares = (100 * table[["accuracy", "other_collection_accuracy"]].astype(float)).round()
    cells = zip(
        table["language"],
        table["minutes"],
        *shares.astype("Int64").astype(str).fillna("").T.to_numpy(),
        strict=True,
    )
    rows = (f"| `{x}` | {english_name(x)} | {m} | {a} | {b} |\n" for x, m, a, b in cells)
    Path("docs/languages.md").write_text(PAGE + "".join(rows), encoding="utf-8")


if __name__ == "__main__":
    rows = pd.concat(map(read_corpus, sys.argv[1:])).query("split == 'train'")
    manifest = Path("data/ready.parquet").absolute()
    rows[["path", "language", "speaker", "collection"]].to_parquet(manifest, index=False)
    parameters = {"corpus.path": manifest, "data_dir": "data", "ready.credit": CREDIT}
    experiment = run_pipeline("ready", parameters, env="ready")
    for model in experiment.glob("06_models/*.model"):
        shutil.copyfile(model, FOLDER / model.name)
    support = experiment / "08_reporting/ready/language_table.csv"
    write_page(pd.read_csv(support, keep_default_na=False, na_values=[""]))
