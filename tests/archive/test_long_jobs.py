import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from support import command

from spoken_lid import Recognizer
from spoken_lid.archive.labelling import label_archive
from spoken_lid.archive.progress import Progress, open_progress

KILLED_AFTER_THREE = """
import os, signal, sys
from spoken_lid.archive.progress import Progress
from spoken_lid.commands.main import main

add, count = Progress.add, iter(range(1, 99))
def add_then_die(*arguments, **keywords):
    add(*arguments, **keywords)
    if next(count) == 3:
        os.kill(os.getpid(), signal.SIGKILL)
Progress.add = add_then_die
main(sys.argv[1:])
"""


def test_a_killed_job_loses_nothing_and_redoes_nothing(model, clips, heard):
    arguments = ["identify", str(model), "audio", "--out", "out.csv"]
    killed = subprocess.run([sys.executable, "-c", KILLED_AFTER_THREE, *arguments], check=False)
    assert killed.returncode == -signal.SIGKILL and not Path("out.csv").exists()
    command(*arguments)
    assert heard == clips[3:]
    command("identify", model, "audio", "--out", "whole.csv")
    assert Path("out.csv").read_text() == Path("whole.csv").read_text()


def test_an_answer_is_reused_only_for_the_same_model_options_and_file(model, clips, heard):
    def run(*options, status=0):
        heard.clear()
        command("identify", "my.model", "audio", "--out", "out.csv", *options, status=status)
        return heard

    shutil.copy(model, "my.model")
    assert run() == clips
    assert run("--workers", 2, "--min-probability", 0.3) == []
    assert run("--closed-set") == run("--channel", 0) == clips

    shutil.copy(clips[5], clips[0])
    Path(broken := "audio/7.wav").write_bytes(b"not audio")
    assert run(status=1) == [clips[0], broken]
    assert run(status=1) == [broken]
    table = pd.read_csv("out.csv")
    assert table["probability"][0] == table["probability"][5]

    other = Recognizer.load(model)
    other.model.calibration.fuser.offsets_ = other.model.calibration.fuser.offsets_[::-1] + 1
    other.save("my.model")
    assert run(status=1) == [*clips, broken]


def test_two_jobs_cannot_share_a_table(model, clips):
    with open_progress(Path(".spoken-lid/out.csv.progress"), ""):
        result = command("identify", model, "audio", "--out", "out.csv", status=1)
    assert "another job is writing out.csv" in result.stderr


def test_a_cluster_gives_the_same_table_though_a_worker_is_killed(model, clips, heard):
    distributed = pytest.importorskip("distributed")
    for number in range(34):
        os.link(clips[number % 6], f"audio/copy{number}{Path(clips[0]).suffix}")
    Path("audio/broken.wav").write_bytes(b"not audio")
    command("identify", model, "audio", "--out", "alone.csv", status=1)
    heard.clear()
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        killed = []

        def kill_the_busy_worker():
            while not killed and cluster.status.name == "running":
                if any(worker.processing for worker in list(cluster.scheduler.workers.values())):
                    killed.append(psutil.Process(cluster.workers[0].pid).kill())
                time.sleep(0.01)

        threading.Thread(target=kill_the_busy_worker, daemon=True).start()
        spread = ["--out", "spread.csv", "--scheduler", cluster.scheduler_address]
        command("identify", model, "audio", *spread, status=1)
    assert killed and not heard
    assert Path("spread.csv").read_text() == Path("alone.csv").read_text()


@pytest.mark.parametrize("edited", ["m.csv", "out.csv"])
def test_a_file_edited_during_the_job_is_neither_misread_nor_lost(
    model, clips, monkeypatch, edited
):
    Path("m.csv").write_text("\n".join(["path", *clips[:2]]))
    text, add = "\n".join(["path", clips[1], clips[0], ""]), Progress.add
    monkeypatch.setattr(
        Progress, "add", lambda *a, **k: (Path(edited).write_text(text), add(*a, **k))
    )
    assert edited in command("identify", model, "m.csv", "--out", "out.csv", status=1).stderr
    assert [path.read_text() for path in Path().glob("out.csv")] in ([], [text])


def test_python_labels_an_archive_as_the_command_does_and_prints_nothing(model, clips, capfd):
    Path("audio/broken.wav").write_bytes(b"not audio")
    summary = label_archive(Path("audio"), "python.csv", model=model, closed_set=True)
    assert capfd.readouterr() == ("", "")
    printed = command("identify", model, "audio", "--out", "out.csv", "--closed-set", status=1)
    assert Path("python.csv").read_text() == Path("out.csv").read_text()
    assert printed.stdout.startswith(str(summary))
    assert summary.counts == pd.read_csv("out.csv")["identified"].value_counts().to_dict()
    assert [error.partition(":")[0] for error in summary.errors] == ["audio/broken.wav"]


def test_one_recording_for_a_table_can_have_all_the_threads(model, clips, monkeypatch):
    counts, identify_many = [], Recognizer.identify_many
    monkeypatch.setattr(
        Recognizer,
        "identify_many",
        lambda self, given, **k: counts.append(len(given)) or identify_many(self, given, **k),
    )
    label_archive(clips[:3], "out.csv", model=model)
    label_archive(clips[:4], "out.csv", model=model)
    assert counts == [3, 1]
