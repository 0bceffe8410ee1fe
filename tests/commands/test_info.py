import json
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pytest
from support import command, results

from spoken_lid import Recognizer
from spoken_lid.core.storage import FORMAT_VERSION


def facts(model):
    return json.loads(command("info", model, "--json").stdout, parse_constant=pytest.fail)


def test_a_model_describes_its_training(model):
    described = facts(model)
    assert described["languages"] == [*described["support"]] == Recognizer.load(model).languages
    assert (described["systems"], described["encoders"]) == (["ppr_vsm"], [])
    assert (described["format"], described["version"]) == (FORMAT_VERSION, version("spoken-lid"))
    assert described["results"][0]["cavg"] == results(model.parents[1], "ppr_vsm")["cavg"].item()
    assert 4 * 10 * 5 < described["speech_seconds"] <= 4 * 10 * 10  # classes, speakers, seconds
    text = command("info", model).stdout
    for expected in (described["date"], "Cavg", "Right when held out", *described["warnings"]):
        assert expected in " ".join(text.split())


def test_each_language_has_one_line_with_its_name_and_support(model, tmp_path):
    plain = Recognizer.load(model).model
    labels = dict(zip(plain.calibration.targets, ["de", "la", "north", "wo"], strict=False))
    targets = [labels[each] for each in plain.calibration.class_targets]
    card = replace(
        plain.card,
        speech_seconds={"de": 90.0, "la": 0.0},
        results=[{"test_set": "held out", "trials": 40, "accuracy": 0.925, "ece": float("nan")}],
        language_results={"de": {"clips": 20.0, "accuracy": 0.95}},
    )
    calibration = replace(plain.calibration, classes=targets, class_targets=targets)
    Recognizer(replace(plain, card=card, calibration=calibration)).save(path := tmp_path / "m")
    lines = [" ".join(line.split()) for line in command("info", path).stdout.splitlines()]
    assert lines[1:4] == [
        "de German 1.5 min 95% of 20",
        "la Latin none untested",
        "north none untested",
    ]
    assert f"Languages: {len(labels)}, {len(labels) - 1} of them untested" in lines
    assert "held out 40 92.5" in lines
    assert facts(path)["support"]["de"]["accuracy"] == 0.95


def test_a_ready_model_is_described_by_its_encoders():
    assert facts("ready")["systems"] == ["openai/whisper-small", "facebook/w2v-bert-2.0"]
    text = command("info", "ready").stdout
    assert "Encoders:  openai/whisper-small, facebook/w2v-bert-2.0" in text
    assert "Systems:" not in text


def test_a_released_model_says_what_it_can():
    path = Path(__file__).parents[1] / "core/frozen/format1/fusion.model"
    described = facts(path)
    assert (described["format"], described["results"], described["date"]) == (1, [], None)
    assert "not recorded" in command("info", path).stdout
