"""The commands that train, as a new user runs them: a new process, every core and a cold cache."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import pairs

from spoken_lid import Recognizer
from spoken_lid.core.parallel import available_cores

pytestmark = pytest.mark.skipif(available_cores() < 2, reason="one core starts no workers")


def run_with_workers(folder, *arguments, cwd=None):
    """What a program prints, once it is seen to have started workers and to end cleanly."""
    environment = os.environ | {"SPOKEN_LID_CACHE": str(folder / "prepared")}
    workers = set()
    with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
        words = [sys.executable, "-m", *map(str, arguments)]
        process = psutil.Popen(words, cwd=cwd or folder, env=environment, stdout=out, stderr=err)
        while process.poll() is None:
            with suppress(psutil.Error):
                workers |= {c.pid for c in process.children() if "Loky" in " ".join(c.cmdline())}
            time.sleep(0.5)
    errors = (folder / "err").read_text()
    assert process.returncode == 0, errors
    assert "Traceback" not in errors and "Warning:" not in errors
    assert len(workers) >= 2
    return (folder / "out").read_text()


def test_train_and_then_train_from(few, tmp_path):
    rows = few.assign(end=6)
    rows.to_csv(tmp_path / "old.csv", index=False)
    rows.head(6).drop(columns="language").assign(end=9).to_csv(tmp_path / "new.csv", index=False)
    small = pairs({"encoder.model": "openai/whisper-tiny", "augment.copies": "crop"})
    first = ["old.csv", "--out", "old.model", "--params", small]
    assert "Accuracy" in run_with_workers(tmp_path, "spoken_lid", "train", *first)
    second = ["new.csv", "--language", "Klingon", "--from", "old.model", "--out", "new.model"]
    assert "Klingon: " in run_with_workers(tmp_path, "spoken_lid", "train", *second)
    assert set(Recognizer.load(tmp_path / "new.model").languages) == {"Klingon", *few["language"]}


def test_kedro_run(quick, tmp_path):
    del quick["workers"]
    options = ["--pipeline=sdc_vsm", "--params", pairs(quick)]
    printed = run_with_workers(tmp_path, "kedro", "run", *options, cwd=Path(__file__).parents[2])
    assert "Accuracy" in printed
    assert Recognizer.load(printed.splitlines()[-1].removeprefix("Model: ")).model.card.results


def test_kedro_run_gives_an_error_in_one_line(tmp_path):
    options = ["--params", pairs({"corpus.path": tmp_path / "nowhere", "data_dir": tmp_path})]
    words = [sys.executable, "-m", "kedro", "run", *options]
    run = subprocess.run(words, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 1
    assert run.stderr.splitlines()[-1].startswith("Error: there is no corpus at")
    assert "Traceback" not in run.stderr + run.stdout
