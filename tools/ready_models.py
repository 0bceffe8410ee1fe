"""Build the ready models into the package: ``python -m tools.ready_models REFERENCE [MODEL...]``.

Only the manifests' training rows are used. docs/ready.md describes the speech that they need.
"""

import shutil
import sys
from pathlib import Path

import pandas as pd

from spoken_lid.corpora import read_corpus
from spoken_lid.formats.language_names import english_name
from spoken_lid.project.training import run_pipeline
from spoken_lid.recognition.ready import FOLDER, READY_MODELS

CREDIT = (
    "Trained on FLEURS (Conneau et al., 2022; Google; CC BY 4.0), Common Voice (Mozilla and its "
    "volunteer speakers and validators; CC0), speechocean762 (Zhang et al., 2021), APiCS Online "
    "(Michaelis, Maurer, Haspelmath and Huber, eds.; CC BY 4.0), Multi-CAST (Haig and Schnell, "
    "eds., and each corpus's collector; CC BY 4.0), and the sounds that the package's "
    "speech_detector_credits.txt lists, on top of OpenAI's Whisper and Meta's w2v-BERT 2.0."
)

PAGE = """\
# The languages of the ready models

`make ready` writes this page. `ready` lists {total} languages; {tested} are tested here.

- **Another collection** is the share of clips for which `ready` chose the right one of all its
  languages, with a flat prior, when none of the clip's collection had taught it that language.
  Many of the clips are short. A figure is good to about ±10 points with 50 clips, and ±35 with 5.
- **Untested** are the languages with under five clips in a second collection. A test within a
  collection flatters, as its clips share their microphones, so none is given.
  [results.md](results.md#ready-models) has figures for a few of them. Try such a language on
  recordings of your own before you rely on it.
- The {untrained} untested languages with no minutes of speech rest on Whisper alone.

`spoken-lid info` gives the other models' figures.

| Label | Language | Minutes | Another collection % | Clips |
|---|---|---|---|---|
"""


def write_page(table: pd.DataFrame) -> None:
    clips = table["other_collection_clips"].fillna(0)
    untrained = (table["minutes"] == 0).sum()
    page = PAGE.format(total=len(table), tested=(clips > 0).sum(), untrained=untrained)
    for row, count in zip(table.itertuples(), clips, strict=True):
        result = f"{row.other_collection_accuracy:.0%} | {count:.0f}" if count else "untested |"
        name = english_name(row.language)
        page += f"| `{row.language}` | {name} | {row.minutes} | {result.replace('%', '')} |\n"
    Path("docs/languages.md").write_text(page, encoding="utf-8")


def training_rows(reference: Path) -> pd.DataFrame:
    manifests = (reference / "speech" / f"{name}.csv" for name in ("world", "more", "accents"))
    rows = pd.concat(map(read_corpus, manifests), ignore_index=True).query("split == 'train'")
    # Common Voice's releases share their ways of recording, so they are held out together.
    rows["collection"] = rows["collection"].str.split("-").str[0]
    return rows[["path", "language", "speaker", "collection"]]


def build(reference: Path, rows: pd.DataFrame, names: list[str], experiment: str = "ready") -> Path:
    """Run the pipeline on these rows, and return the experiment's folder."""
    manifest = Path(f"data/{experiment}.parquet").absolute()
    manifest.parent.mkdir(exist_ok=True)
    rows.to_parquet(manifest, index=False)
    parameters = {
        "corpus.path": manifest,
        "out_of_set.corpus": reference / "speech/others.csv",
        "data_dir": "data",
        "experiment": experiment,
        "ready.sounds": reference / "sounds/sounds.csv",
        "ready.credit": CREDIT,
        "ready.build": names,
    }
    return run_pipeline("ready", parameters, env="ready")


if __name__ == "__main__":
    reference, names = Path(sys.argv[1]).absolute(), sys.argv[2:] or list(READY_MODELS)
    folder = build(reference, training_rows(reference), names)
    for name in names:
        shutil.copyfile(folder / f"06_models/{name}.model", FOLDER / f"{name}.model")
    if "ready" in names:
        support = folder / "08_reporting/ready/language_table.csv"
        write_page(pd.read_csv(support, keep_default_na=False, na_values=[""]))
