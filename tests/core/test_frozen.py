"""What users stored with each release opens, and gives the answers that it gave then."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from spoken_lid import Recognizer
from spoken_lid.core import storage
from spoken_lid.ensemble.selection_table import read_selection
from spoken_lid.errors import ModelError
from spoken_lid.reporting.results import results_table
from spoken_lid.stages import FrontEnd, Scorer, Vectorizer

FROZEN = Path(__file__).parent / "frozen"
FORMATS = sorted(FROZEN.glob("format*"))
MODELS = sorted(FROZEN.glob("format*/*.model"))


def check_answers(path, expected):
    recognizer = Recognizer.load(path)
    # The speech detector is the package's and may improve, so the model hears every sample.
    recognizer.model.audio = recognizer.model.audio.model_copy(update={"detect_speech": False})
    if Path(path).stem == "imported":
        recognizer.use_phone_strings([str(FROZEN / "probes" / "phones.ctm")])
    for probe, fields in expected.items():
        answer = recognizer.identify(FROZEN / "probes" / probe, closed_set=True)
        for name, value in fields.items():
            assert getattr(answer, name) == pytest.approx(value, abs=0.01), (probe, name)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_gives_its_answers_before_and_after_saving_again(path, tmp_path):
    expected = json.loads(path.with_name("answers.json").read_text())[path.stem]
    check_answers(path, expected)
    Recognizer.load(path).save(tmp_path / path.name)
    assert storage.read_header(tmp_path / path.name)["format"] == storage.FORMAT_VERSION
    check_answers(tmp_path / path.name, expected)


@pytest.mark.parametrize("name", ["ready-fast", "ready"])
def test_a_shipped_model_gives_its_recorded_answers(name):
    check_answers(name, json.loads((FROZEN / "ready.json").read_text())[name])


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_released_trials_and_partitions_are_read(folder):
    results = results_table({"ppr_vsm": pd.read_parquet(folder / "trials.parquet")})
    expected = pd.read_parquet(folder / "results.parquet")
    measures = ["accuracy", "pooled_eer", "cavg", "cllr"]
    np.testing.assert_allclose(results[measures], expected[measures])
    model = Recognizer.load(folder / "ppr_vsm.model").model
    ranking = read_selection(folder / "partitions.csv", model.calibration.classes)
    stored = model.systems[0].scorers["codes"].ranking_
    np.testing.assert_array_equal(ranking.partitions, stored.partitions)


def test_every_stage_of_ours_has_a_tag():
    untagged = [
        cls
        for cls in storage._TYPES.values()
        if issubclass(cls, FrontEnd | Vectorizer | Scorer)
        and cls.__module__.startswith("spoken_lid")
        and not cls.__abstractmethods__
        and not cls._tag
    ]
    assert untagged == []


def test_a_tag_cannot_be_taken_twice():
    with pytest.raises(TypeError, match="cannot take the tag 'mixture'"):
        type("Other", (storage.Stored,), {}, tag="mixture")


def objects(tree):
    if isinstance(tree, dict) and "type" in tree:
        yield tree
    for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else []:
        yield from objects(part)


def rewritten(tmp_path, name, change):
    """A model that was changed and then given a valid checksum."""
    path = tmp_path / "changed.model"
    Recognizer.load(FROZEN / "format1" / f"{name}.model").save(path)
    header, arrays = storage.read_header(path), safetensors.numpy.load_file(path)
    change({each["type"]: each["fields"] for each in objects(header["content"])}, arrays)
    header["sha256"] = storage._digest(header["content"], arrays)
    safetensors.numpy.save_file(arrays, path, {"spoken-lid": json.dumps(header)})
    return path


def shorten(tag, field, axis):
    def change(fields, arrays):
        name = fields[tag][field]["array"]
        arrays[name] = np.ascontiguousarray(np.delete(arrays[name], 0, axis))

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda fields, _: fields["gmm_ubm_settings"].pop("top_n"), "missing or unknown.*top_n"),
        (lambda fields, _: fields["fuser"].update(new=1), "missing or unknown.*new"),
        (lambda fields, _: fields["fuser"].update(longest_="9"), "wrong type or shape in longest_"),
        (shorten("mixture", "variances", 0), "mixture has a wrong type or shape in variances"),
        (shorten("map_scorer", "offsets_", 1), "do not fit its frames"),
        (shorten("map_scorer", "offsets_", 2), "do not fit its frames"),
    ],
)
def test_wrong_fields_are_refused_by_name(tmp_path, change, message):
    path = rewritten(tmp_path, "gmm_ubm", change)
    with pytest.raises(ModelError, match=message):
        Recognizer.load(path).identify(FROZEN / "probes" / "probe1.flac")
