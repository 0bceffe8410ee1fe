"""Training from Python leaves the program as it was, and raises only our own errors."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import spoken_lid
from spoken_lid.errors import CorpusError, ParameterError
from spoken_lid.parameters.root import nest
from spoken_lid.project.lineage import Lineage
from spoken_lid.project.training import run_pipeline
from spoken_lid.project.workspace import experiment_lock

PROGRAM = """
import logging, os, sys
import spoken_lid

logging.basicConfig(filename="my.log", filemode="w")

def state():
    return sys.excepthook, list(logging.root.handlers), logging.root.level, dict(os.environ)

train = spoken_lid.train
import sklearn  # which sets variables of its own
before = state()
try:
    train("nowhere", "sdc_vsm")
except spoken_lid.SpokenLidError:
    logging.warning("still logging")
assert state() == before
"""


def test_the_programs_excepthook_logging_and_environment_are_kept(tmp_path):
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, check=True)
    assert (tmp_path / "my.log").read_text() == "WARNING:root:still logging\n"


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"corpus": "nowhere"}, CorpusError),
        ({"corpus": None}, ParameterError),
        ({"corpus": 5}, ParameterError),
        ({"systems": 5}, ParameterError),
        ({"systems": ["sdc_vsm", None]}, ParameterError),
        ({"parameters": "seed=1"}, ParameterError),
        ({"parameters": {"seed": object()}}, ParameterError),
        ({"parameters": {3: 4}}, ParameterError),
        ({"env": 5}, ParameterError),
    ],
)
def test_a_wrong_argument_raises_our_own_error(quick, tmp_path, monkeypatch, arguments, error):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error):
        spoken_lid.train(**{"corpus": quick["corpus.path"], "systems": "sdc_vsm"} | arguments)


def test_training_prints_nothing(quick, capfd):
    spoken_lid.train(quick["corpus.path"], "sdc_vsm", quick)
    assert capfd.readouterr() == ("", "")


def test_kedros_own_session_holds_its_experiment_too(quick, monkeypatch):
    run_pipeline("sdc_vsm", quick, to_outputs=["manifest"])  # which configures Kedro quietly
    from kedro.framework.session import KedroSession

    lock, held = experiment_lock(Path(quick["data_dir"], "experiments/e")), []
    monkeypatch.setattr(Lineage, "record", lambda *_: held.append(lock.is_locked))
    with KedroSession.create(runtime_params=nest(quick)) as session:
        session.run(to_outputs=["manifest"])
    assert set(held) == {True}
    assert not lock.is_locked


def test_a_dataset_and_a_dataframe_train_the_same_model(few, quick):
    datasets = pytest.importorskip("datasets")
    del quick["experiment"]
    rows = few[["path", "language", "speaker", "split"]]

    def answer(corpus):
        return spoken_lid.train(corpus, "sdc_vsm", quick).identify(few["path"].iloc[-1])

    audio = [{"bytes": Path(path).read_bytes(), "path": None} for path in rows["path"]]
    dataset = datasets.Dataset.from_dict(
        rows.drop(columns="path").to_dict("list") | {"audio": audio}
    )
    assert answer(dataset).probabilities == pytest.approx(answer(rows).probabilities)


def test_files_whose_names_are_not_utf8_train_too(few, quick, tmp_path):
    for number, (path, language) in enumerate(few[["path", "language"]].to_numpy()):
        (folder := tmp_path / "latin" / language).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / os.fsdecode(b"caf\xe9 %d.wav" % number))
    card = spoken_lid.train(tmp_path / "latin", "sdc_vsm", quick).model.card
    assert len(card.recordings) == len(few)
