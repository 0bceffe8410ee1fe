"""Building ready models and adding languages, on whisper-tiny and synthetic speech."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import command, pairs, read_manifest

import spoken_lid
from spoken_lid import Recognizer, SpokenLidError
from spoken_lid.project.training import run_pipeline
from spoken_lid.recognition.ready import READY_MODELS, model_path

TINY = "openai/whisper-tiny"
TRUST = {"grow.trust_labels": True}


@pytest.fixture(scope="module")
def rows(corpus):
    """The first few speakers of each language, with no dialects."""
    table = read_manifest(corpus).drop_duplicates("speaker").drop(columns="dialect")
    return table[table.groupby(["language", "split"]).cumcount() < 6].assign(end=5)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return {"data_dir": str(tmp_path_factory.mktemp("ready")), "workers": 1}


@pytest.fixture(scope="module")
def newcomer(rows):
    return sorted(set(rows["language"]))[-1]


@pytest.fixture(scope="module")
def built(rows, newcomer, work):
    """The folder of ready models that lack one language. Their speech is in two collections."""
    known = rows[rows["language"] != newcomer]
    path = Path(work["data_dir"], "world.csv")
    known.assign(collection=np.arange(len(known)) % 2).to_csv(path, index=False)
    encoders = {f"ready.{prefix}encoder": TINY for prefix in ("", "fast_", "second_", "best_")}
    layers = {"ready.fast_layer": 1, "ready.layer": 2, "ready.best_layer": 3}
    parameters = {"corpus.path": path, "ready.credit": "Synthetic.", **encoders, **layers, **work}
    return run_pipeline("ready", parameters, "ready") / "06_models"


def answers(recognizer, rows, **options):
    recordings = [spoken_lid.Recording(path, end=5) for path in rows["path"]]
    return list(recognizer.identify_many(recordings, **options))


def accuracy(recognizer, rows, **options):
    return np.mean(
        [each.closest for each in answers(recognizer, rows, **options)] == rows["language"]
    )


def test_a_ready_model_knows_the_corpus_and_whispers_languages(built, rows, newcomer):
    recognizer = Recognizer.load(built / "ready.model")
    card, known = recognizer.model.card, rows[rows["language"] != newcomer]
    assert {"jv", "haw", *known["language"]} < set(recognizer.languages)
    assert len(recognizer.languages) == 99
    assert {name for name, s in card.speech_seconds.items() if s} == set(known["language"])
    assert set() < set(card.language_results) <= set(known["language"])
    assert card.credit == "Synthetic."
    assert accuracy(recognizer, known.query("split == 'test'")) >= 0.8
    trained = card.trained_on([spoken_lid.Recording(path, end=5) for path in known["path"]])
    assert trained.tolist() == (known["split"] == "train").tolist()


@pytest.mark.parametrize("base", ["ready", "ready-best"])
def test_a_folder_of_one_language_is_added(built, rows, newcomer, work, tmp_path, base):
    folder = tmp_path / "Klingon"
    folder.mkdir()
    for path in rows.query("language == @newcomer and split == 'train'")["path"]:
        shutil.copy(path, folder)
    out, base = tmp_path / "my.model", built / f"{base}.model"
    printed = command("train", folder, "--from", base, "--out", out, "--params", pairs(work)).stdout
    assert "Klingon: " in printed
    before, after = Recognizer.load(base), Recognizer.load(out)
    assert after.languages == sorted([*before.languages, "Klingon"])
    test = rows.query("split == 'test'").replace({newcomer: "Klingon"})
    assert accuracy(after, test.query("language == 'Klingon'")) >= 0.6
    # Two known languages say too little of a third to bound its harm; test_growth.py does that.
    known = test.query("language != 'Klingon'")
    assert accuracy(after, known, languages=set(known["language"])) >= 0.6
    assert json.loads(command("info", out, "--json").stdout)["languages"]
    assert str(tmp_path).encode() not in out.read_bytes()


def test_a_known_language_gets_more_speech_under_any_of_its_names(built, rows, work, tmp_path):
    english = rows[rows["language"].str.casefold().isin(["en", "english"])].query("split == 'test'")
    for path, speaker in english[["path", "speaker"]].to_numpy():
        (tmp_path / "eng" / speaker).mkdir(parents=True)
        shutil.copy(path, tmp_path / "eng" / speaker)
    before = Recognizer.load(built / "ready.model")
    after = spoken_lid.train(tmp_path / "eng", parameters=work, from_model=built / "ready.model")
    assert after.languages == before.languages
    name = english["language"].iloc[0]
    assert after.model.card.speech_seconds[name] > before.model.card.speech_seconds[name] + 3


def test_a_users_own_model_grows_by_a_dialect_and_never_learns_test_rows(
    rows, newcomer, work, tmp_path
):
    rows[rows["language"] != newcomer].to_csv(tmp_path / "old.csv", index=False)
    own = work | {"encoder.model": TINY, "encoder.layer": 2, "augment.copies": "crop"}
    spoken_lid.train(tmp_path / "old.csv", parameters=own).save(tmp_path / "old.model")
    host = rows["language"].iloc[0]
    new = rows[rows["language"] == newcomer].assign(language=host, dialect="coastal")
    models = []
    for part in (new, new.query("split == 'train'")):
        part.to_csv(tmp_path / "new.csv", index=False)
        base = tmp_path / "old.model"
        models.append(
            spoken_lid.train(tmp_path / "new.csv", parameters=work | TRUST, from_model=base)
        )
    with_test, without = (answers(each, new.query("split == 'test'")) for each in models)
    # Three test clips on whisper-tiny cannot measure accuracy, so all nine show that it is named.
    named = [(each.closest, each.dialect) for each in answers(models[0], new)]
    assert named.count((host, "coastal")) >= 6
    pd.testing.assert_frame_equal(
        *(pd.DataFrame([each.scores for each in own]) for own in (with_test, without)), atol=0.05
    )


def test_a_model_without_an_encoder_says_that_it_cannot_grow(corpus, work):
    frozen = Path(__file__).parents[1] / "core/frozen/format1/ppr_vsm.model"
    with pytest.raises(SpokenLidError, match="cannot learn more"):
        spoken_lid.train(corpus, parameters=work, from_model=frozen)
    with pytest.raises(SpokenLidError, match="keeps its own system"):
        spoken_lid.train(corpus, "ppr_vsm", work, from_model=frozen)


@pytest.mark.parametrize("name", READY_MODELS)
def test_the_shipped_models_are_small_and_credit_their_speech(name):
    model = Recognizer.load(name).model
    assert model_path(name).stat().st_size <= 12_000_000
    assert len(model.calibration.targets) == 132
    assert "FLEURS" in model.card.credit


def test_ready_fast_names_real_speech(shared):
    clips = read_manifest(shared / "speech/outside.csv").query("language in ['el', 'ro']")
    clips = clips.groupby("language").head(8)
    answers = Recognizer.load("ready-fast").identify_many(clips["path"])
    assert np.mean([each.language for each in answers] == clips["language"]) >= 0.6
