"""Build the ready models into the package: ``python -m tools.ready_models MANIFEST...``.

Only the manifests' training rows are used. docs/ready.md describes the speech that they need.
"""

import shutil
import sys
from pathlib import Path

import pandas as pd

from spoken_lid.corpora import read_corpus
from spoken_lid.project.training import run_pipeline
from spoken_lid.recognition.ready import FOLDER

CREDIT = (
    "Trained on FLEURS (Conneau et al., 2022; Google; CC BY 4.0), Common Voice 6.1 (Mozilla and "
    "its volunteer speakers and validators; CC0) and speechocean762 (Zhang et al., 2021), "
    "on top of OpenAI's Whisper."
)

if __name__ == "__main__":
    rows = pd.concat(map(read_corpus, sys.argv[1:])).query("split == 'train'")
    manifest = Path("data/ready.parquet").absolute()
    rows[["path", "language", "speaker", "collection"]].to_parquet(manifest, index=False)
    parameters = {"corpus.path": manifest, "data_dir": "data", "ready.credit": CREDIT}
    experiment = run_pipeline("ready", parameters, env="ready")
    for model in experiment.glob("06_models/*.model"):
        shutil.copyfile(model, FOLDER / model.name)
