"""The whole path on synthetic speech, which proves the plumbing and not the accuracy."""

import subprocess
import sys

import pandas as pd
import pytest

from spoken_lid import Recognizer
from spoken_lid.project.training import train_model
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd

pytest.importorskip("torch")


def test_whisper_trains_identifies_and_reuses_its_records(corpus, small, tmp_path, monkeypatch):
    rows = pd.read_csv(corpus, dtype=str).groupby(["language", "split"]).head(5)
    rows = rows.assign(path=[corpus.parent / path for path in rows["path"]], start=0, end=4)
    rows.to_csv(tmp_path / "all.csv", index=False)
    parameters = small | {"encoder.model": "openai/whisper-tiny"}
    model = train_model(tmp_path / "all.csv", ["encoder_vsm"], parameters)

    test = rows[rows["split"] == "test"]
    answers = Recognizer.load(model).identify_many(test["path"].tolist(), workers=2)
    assert (test["language"] == [answer.language for answer in answers]).mean() > 0.7

    monkeypatch.setattr(EncoderFrontEnd, "transform", None)
    fewer = rows[rows["language"] != rows["language"].iloc[0]]
    fewer.assign(language="my " + fewer["language"]).to_csv(tmp_path / "fewer.csv", index=False)
    model = train_model(tmp_path / "fewer.csv", ["encoder_vsm"], parameters)
    assert len(Recognizer.load(model).languages) == fewer["language"].nunique()


def test_running_whisper_does_not_import_transformers():
    script = """
import sys, numpy
from spoken_lid.systems.encoder import recipes as encoder
assert "torch" not in sys.modules
from spoken_lid.audio import Speech
from spoken_lid.parameters.encoder import EncoderSettings
front_end = encoder.EncoderFrontEnd(EncoderSettings(model="openai/whisper-tiny"))
front_end.transform([Speech.normalised(numpy.ones(800), 8000, numpy.zeros((1, 2)))])
assert "transformers" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
