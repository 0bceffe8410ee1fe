"""Adding speech to a model: its labels, and an honest account of how well it is found."""

import shutil

import pandas as pd
import pytest
from support import read_manifest

import spoken_lid
from spoken_lid import SpokenLidError
from spoken_lid.errors import ParameterError
from spoken_lid.project.training import train_model


@pytest.fixture(scope="module")
def clips(corpus):
    return read_manifest(corpus).drop_duplicates("speaker")[["path"]].head(4).assign(end=2)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return {"data_dir": str(tmp_path_factory.mktemp("growth")), "workers": 1}


def grow(rows, work, base="ready-fast"):
    return spoken_lid.train(rows, parameters=work, from_model=base)


def test_speech_that_trained_the_model_is_not_held_out(clips, work, tmp_path, capsys):
    rows, out = clips.assign(language="Klingon"), tmp_path / "my.model"
    train_model(rows.head(3), [], work | {"grow.model": "ready-fast"}, out=out)
    assert "of 3 held-out clips" in capsys.readouterr().out
    for expected in ("of 1 held-out clips", "4 recordings had trained the model before"):
        train_model(rows, [], work | {"grow.model": out}, out=out)
        assert expected in capsys.readouterr().out


def test_clips_are_counted_whole_though_training_cuts_them_up(clips, work, capsys):
    grow(clips.assign(language="Klingon", end=6), work)
    assert "of 4 held-out clips" in capsys.readouterr().out


def test_a_copy_of_a_test_clip_never_trains(clips, work, tmp_path):
    rows = clips.assign(language="Klingon", split="train")
    copy = shutil.copy(rows["path"].iloc[0], tmp_path)
    with pytest.raises(SpokenLidError, match="duplicate audio on both sides"):
        grow(pd.concat([rows, rows.head(1).assign(path=copy, split="test")]), work)


def test_a_variety_of_a_known_language_is_its_dialect(clips, work):
    calibration = grow(clips.assign(language="sv-SE"), work).model.calibration
    assert len(calibration.targets) == 130
    assert (calibration.classes[-1], calibration.class_targets[-1]) == ("sv-SE", "sv")


def test_subfolders_are_read_as_they_were_for_the_model(clips, work, tmp_path):
    base = spoken_lid.Recognizer.load("ready-fast")
    base.model.parameters["corpus"]["subfolders"] = "dialect"
    base.save(tmp_path / "my.model")
    (folder := tmp_path / "wolof" / "Dakar").mkdir(parents=True)
    for path in clips["path"].head(2):
        shutil.copy(path, folder)
    assert grow(folder.parent, work, tmp_path / "my.model").model.calibration.classes[-1] == "Dakar"


def test_known_languages_may_be_tested_without_training_rows(clips, work, capsys):
    rows = clips.assign(language=["Klingon"] * 3 + ["English"], split=["train"] * 3 + ["test"])
    grow(rows, work)
    assert "en: 0 s of speech added; " in capsys.readouterr().out
    with pytest.raises(SpokenLidError, match="no training speech for Elvish"):
        grow(rows.replace({"English": "Elvish"}), work)


def test_an_empty_model_name_does_not_train_from_nothing(clips, work):
    with pytest.raises(SpokenLidError, match=r"set grow\.model"):
        grow(clips.assign(language="Klingon"), work, base="")


@pytest.mark.parametrize("setting", [{"encoder.model": "x"}, {"audio.detect_speech": False}])
def test_a_setting_that_the_model_has_fixed_is_refused(clips, work, setting):
    with pytest.raises(ParameterError, match=f"keeps its own {next(iter(setting))}"):
        grow(clips, work | setting)
