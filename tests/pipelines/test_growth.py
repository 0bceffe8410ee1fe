"""Adding speech to a model: its labels, and an honest account of how well it is found."""

import re
import shutil

import pandas as pd
import pytest
from support import command, pairs, read_manifest

import spoken_lid
from spoken_lid import SpokenLidError
from spoken_lid.errors import ParameterError

TRUST = {"grow.trust_labels": True}  # for synthetic speech, which bears out no label


@pytest.fixture(scope="module")
def clips(corpus):
    return read_manifest(corpus).drop_duplicates("speaker")[["path"]].head(4).assign(end=2)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return {"data_dir": str(tmp_path_factory.mktemp("growth")), "workers": 1}


@pytest.fixture
def log(caplog):
    caplog.set_level("INFO", "spoken_lid")
    return caplog


def grow(rows, work, base="ready-fast"):
    return spoken_lid.train(rows, parameters=work, from_model=base)


def test_speech_that_trained_the_model_is_not_held_out(clips, work, tmp_path, log):
    rows, out = clips.assign(language="Klingon"), tmp_path / "my.model"
    grow(rows.head(3), work).save(out)
    assert "of 3 held-out clips" in log.text
    for expected in ("of 1 held-out clips", "4 recordings had trained the model before"):
        grow(rows, work | TRUST, out).save(out)
        assert expected in log.text


def test_clips_are_counted_whole_though_training_cuts_them_up(clips, work, log):
    grow(clips.assign(language="Klingon", end=6), work)
    assert "of 4 held-out clips" in log.text


def test_a_copy_of_a_test_clip_never_trains(clips, work, tmp_path):
    rows = clips.assign(language="Klingon", split="train")
    copy = shutil.copy(rows["path"].iloc[0], tmp_path)
    with pytest.raises(SpokenLidError, match="duplicate audio on both sides"):
        grow(pd.concat([rows, rows.head(1).assign(path=copy, split="test")]), work)


def test_a_variety_of_a_known_language_is_its_dialect(clips, work):
    calibration = grow(clips.assign(language="sv-SE"), work | TRUST).model.calibration
    assert calibration.targets == spoken_lid.Recognizer.load("ready-fast").languages
    assert (calibration.classes[-1], calibration.class_targets[-1]) == ("sv-SE", "sv")


def test_subfolders_are_read_as_they_were_for_the_model(clips, work, tmp_path):
    base = spoken_lid.Recognizer.load("ready-fast")
    base.model.parameters["corpus"]["subfolders"] = "dialect"
    base.save(tmp_path / "my.model")
    (folder := tmp_path / "wolof" / "Dakar").mkdir(parents=True)
    for path in clips["path"].head(2):
        shutil.copy(path, folder)
    assert (
        grow(folder.parent, work | TRUST, tmp_path / "my.model").model.calibration.classes[-1]
        == "Dakar"
    )


def test_known_languages_may_be_tested_without_training_rows(clips, work, log):
    rows = clips.assign(language=["Klingon"] * 3 + ["English"], split=["train"] * 3 + ["test"])
    grow(rows, work)
    assert "English: 0 s of speech added to en (English); " in log.text
    with pytest.raises(SpokenLidError, match="no training speech for Elvish"):
        grow(rows.replace({"English": "Elvish"}), work)


def test_an_empty_model_name_does_not_train_from_nothing(clips, work):
    with pytest.raises(SpokenLidError, match=r"set grow\.model"):
        grow(clips.assign(language="Klingon"), work, base="")


@pytest.mark.parametrize("setting", [{"encoder.model": "x"}, {"audio.detect_speech": False}])
def test_a_setting_that_the_model_has_fixed_is_refused(clips, work, setting):
    with pytest.raises(ParameterError, match=f"keeps its own {next(iter(setting))}"):
        grow(clips, work | setting)


@pytest.fixture
def village(shared, tmp_path):
    """Copy three clips of a real speaker of a language into each of these folders."""
    rows = read_manifest(shared / "speech/rare8.csv").query("split == 'train'")
    rows = rows[rows.groupby("speaker")["path"].transform("size") >= 3]

    def village(language, *folders):
        speakers = rows[rows["language"] == language].groupby("speaker")["path"]
        for name, (_, paths) in zip(folders, speakers, strict=False):
            (tmp_path / "village" / name).mkdir(parents=True)
            for path in paths.head(3):
                shutil.copy(path, tmp_path / "village" / name)
        return tmp_path / "village"

    return village


def train(folder, work, *options, status=0):
    out = ["--out", folder.parent / "my.model", "--params", pairs(work)]
    return command("train", folder, "--from", "ready-fast", *out, *options, status=status)


def test_a_speaker_called_ben_does_not_join_bengali(village, work):
    folder = village("fy", "anna", "ben")
    error = train(folder, work, status=1).stderr
    assert "ben would add to bn (Bangla)" in error
    assert "--language" in error
    printed = train(folder, work, "--language", "runasimi").stdout
    assert re.search(r"runasimi: \d+ s of speech", printed)
    assert "ben:" not in printed


def test_speakers_folders_do_not_become_languages(village, work):
    folder = village("fy", "anna", "jelle", "sjoerd")
    assert "sound like one" in train(folder, work, status=1).stderr
    assert train(folder, work | TRUST).stdout.count("learnt as a new language") == 3


@pytest.mark.parametrize(("name", "namesake"), [("Mon", "mn"), ("Ga", "ga")])
def test_a_new_language_does_not_join_the_code_that_it_spells(village, work, name, namesake):
    folder = village("zh", "anna", "ben")
    before = spoken_lid.Recognizer.load("ready-fast")
    after = spoken_lid.train(folder, parameters=work, from_model="ready-fast", language=name)
    assert after.languages == sorted([*before.languages, name])
    error = train(folder, work, "--language", name.lower(), status=1).stderr
    assert f"would add to {namesake} (" in error


def test_a_join_that_the_speech_bears_out_is_printed_by_name(village, work):
    printed = train(village("zh", "anna", "ben"), work, "--language", "Mandarin").stdout
    assert re.search(r"Mandarin: \d+ s of speech added to zh \(Chinese\)", printed)


def test_a_listed_language_that_had_no_speech_is_taken_on_trust(village, work):
    assert spoken_lid.Recognizer.load("ready-fast").model.card.speech_seconds["si"] == 0
    printed = train(village("dv", "anna", "ben"), work, "--language", "Sinhala").stdout
    assert re.search(r"Sinhala: \d+ s of speech added to si", printed)


def test_the_chinese_of_hong_kong_is_cantonese(clips, work, log):
    calibration = grow(clips.assign(language="zh-HK"), work | TRUST).model.calibration
    assert "added to yue (Cantonese)" in log.text
    assert "zh-HK" not in calibration.classes


def test_five_clips_add_a_real_language_that_takes_little_from_the_others(shared, work, log):
    new = read_manifest(shared / "speech/others.csv").query("language == 'dar'").head(10)
    grown = grow(new.head(5)[["path"]].assign(language="Dargwa"), work)
    assert re.search(r"Dargwa takes an estimated 0\.\d% .* most from \w+ \(", log.text)
    assert [each.language for each in grown.identify_many(new["path"][5:])].count("Dargwa") >= 4
    known = read_manifest(shared / "speech/main15.csv").groupby("language").head(2)
    assert [each.language for each in grown.identify_many(known["path"])].count("Dargwa") <= 1
