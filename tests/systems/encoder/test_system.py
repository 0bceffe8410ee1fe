"""The whole path on synthetic speech, which proves the plumbing and not the accuracy."""

import pandas as pd
from support import train_model

from spoken_lid import Recognizer
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd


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


def test_w2v_bert_trains_and_identifies(corpus, small, save_w2v_bert, tmp_path, monkeypatch):
    monkeypatch.setenv("SPOKEN_LID_CACHE", str(tmp_path / "prepared"))
    save_w2v_bert(tmp_path / "encoder")
    rows = pd.read_csv(corpus, dtype=str).groupby(["language", "split"]).head(5)
    rows = rows.assign(path=[corpus.parent / path for path in rows["path"]], start=0, end=4)
    rows.to_csv(tmp_path / "all.csv", index=False)
    parameters = small | {"encoder.model": str(tmp_path / "encoder"), "encoder.depth": 3}
    recognizer = Recognizer.load(train_model(tmp_path / "all.csv", ["encoder_vsm"], parameters))
    (front_end,) = recognizer.model.front_ends.values()
    assert front_end.pooled == {"peaks": [3], "spread": [3]}
    assert recognizer.identify(rows["path"].iloc[0]).closest in recognizer.languages
