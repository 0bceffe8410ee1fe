"""Comparing saved models on a corpus."""

from dataclasses import replace

import pandas as pd
from support import command, read_manifest

from spoken_lid import Recognizer


def test_each_language_has_each_models_share_of_right_answers(model, corpus, tmp_path):
    rows = read_manifest(corpus).query("split == 'test'").groupby("language").head(3)
    rows[["path", "language"]].to_csv(tmp_path / "mine.csv", index=False)
    before, favourite = Recognizer.load(model), rows["language"].iloc[0]
    prior = dict.fromkeys(before.languages, 1e-30) | {favourite: 1.0}
    after = Recognizer(replace(before.model, prior=prior))
    after.save(tmp_path / "after.model")
    printed = command("compare", model, tmp_path / "after.model", tmp_path / "mine.csv").stdout
    right = pd.DataFrame(
        {
            name: [answer.language for answer in each.identify_many(rows["path"])]
            == rows["language"]
            for name, each in {"before": before, "after": after}.items()
        }
    )
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    for language, own in right.groupby(rows["language"]):
        assert f"{language} 3 {own['before'].mean():.1%} {own['after'].mean():.1%}" in lines
    lost = (right["before"] & ~right["after"]).sum()
    assert lost > 0
    assert f"loses {lost} against" in printed


def test_recordings_that_trained_a_model_are_not_compared(model, corpus, tmp_path):
    rows = read_manifest(corpus).query("split == 'train'").head(2)
    rows[["path", "language"]].to_csv(tmp_path / "old.csv", index=False)
    assert "new to the models" in command("compare", model, tmp_path / "old.csv", status=1).stderr


def test_models_need_a_corpus(model):
    assert "give a labelled corpus" in command("compare", model, model, status=1).stderr
