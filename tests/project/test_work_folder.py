"""What runs leave on disk, and what they trust there."""

import json
import shutil
import subprocess
import sys
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from support import command, pairs, train_model, trials

from spoken_lid import Recognizer, Recording
from spoken_lid.core import storage
from spoken_lid.corpora import checks
from spoken_lid.project import datasets
from spoken_lid.project.training import run_pipeline, running
from spoken_lid.project.workspace import mark_work_folder
from spoken_lid.scoring.calibration import Calibration


def scores(folder):
    return trials(folder, "sdc_vsm").filter(like="score:").to_numpy()


def test_a_second_run_of_an_experiment_waits_and_touches_nothing(quick, few, tmp_path):
    def files(folder):
        return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}

    arguments = ["run", "--pipeline", "sdc_vsm", "--params", pairs(quick)]
    with running("sdc_vsm", quick) as first:
        before = files(first.folder)
        few.assign(language="new " + few["language"]).to_csv(quick["corpus.path"], index=False)
        second = subprocess.Popen(
            [sys.executable, "-m", "spoken_lid", *arguments], stderr=subprocess.PIPE, text=True
        )
        assert "Waiting for another run" in second.stderr.readline()
        assert files(first.folder) == before
    second.communicate()
    assert all(name.startswith("new") for name in Recognizer.load(first.model).languages)


def test_an_interrupted_run_frees_its_experiment(quick, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("spoken_lid.corpora.preparation.check_corpus", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run_pipeline("sdc_vsm", quick)
    with FileLock(Path(quick["data_dir"], "experiments/e/.lock"), blocking=False) as lock:
        assert lock.is_locked


def test_damaged_cache_files_are_made_again(quick):
    folder = run_pipeline("sdc_vsm", quick)
    expected = scores(folder)
    cache = Path(quick["data_dir"], "cache")
    kinds = {path.parents[1].name for path in cache.glob("*/*/*")}
    assert kinds == {"recordings", "speech", "front_ends", "records", "vectorizers", "vectors"}
    for kind in kinds:
        # Every other file, so that a sound list of sessions may name a damaged one.
        paths = sorted(cache.glob(f"{kind}/*/*"))[:: 1 if kind == "vectors" else 2]
        for path, cut_short in zip(paths, cycle([False, True]), strict=False):
            content = path.read_bytes()
            half = len(content) // 2
            path.write_bytes(content[:half].ljust(0 if cut_short else len(content), b"\0"))
    np.testing.assert_array_equal(scores(run_pipeline("sdc_vsm", quick)), expected)


def test_a_failed_run_leaves_the_parameters_that_made_the_trials(quick, monkeypatch):
    folder = run_pipeline("sdc_vsm", quick)
    monkeypatch.setattr(Calibration, "fit", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_pipeline("sdc_vsm", quick | {"ensemble.strategy": "ovo"})
    used = json.loads((folder / "07_model_output/sdc_vsm/parameters.json").read_bytes())
    assert used["ensemble"]["strategy"] == "dar"


def test_the_work_folder_is_no_language_and_stays_out_of_git(few, tmp_path, monkeypatch):
    for path, language in few.query("split == 'train'")[["path", "language"]].to_numpy():
        (tmp_path / language).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / language)
    monkeypatch.chdir(tmp_path)
    work = tmp_path / "scratch"
    mark_work_folder(work)
    shutil.copy(few["path"].iloc[-1], work / "cache/as the demo leaves.wav")
    model = train_model(".", ["sdc_vsm"], {"data_dir": work, "workers": 1, "augment.copies": []})
    assert Recognizer.load(model).languages == sorted(set(few["language"]))
    signature = "Signature: 8a477f597d28d172789f06886806bc55"
    assert (work / "cache/CACHEDIR.TAG").read_text().startswith(signature)
    subprocess.run(["git", "init", "--quiet"], check=True)
    assert b"scratch" not in subprocess.check_output(["git", "status", "--short"])


def test_only_the_cache_is_hidden_from_backups(tmp_path):
    mark_work_folder(tmp_path)
    for earlier in (tmp_path, tmp_path / "experiments"):
        shutil.copy(tmp_path / "cache/CACHEDIR.TAG", earlier)
    mark_work_folder(tmp_path)
    assert list(tmp_path.rglob("CACHEDIR.TAG")) == [tmp_path / "cache/CACHEDIR.TAG"]
    (tmp_path / "CACHEDIR.TAG").write_text("The user's own.")
    mark_work_folder(tmp_path)
    assert (tmp_path / "CACHEDIR.TAG").exists()


def test_train_checks_its_destination_before_the_work(quick, tmp_path):
    protected = tmp_path / "protected.model"
    storage.save([], protected)
    protected.chmod(0o444)
    arguments = ["train", quick["corpus.path"], "--system", "sdc_vsm", "--params", pairs(quick)]
    for out, cause in [(protected, "read-only"), ("s3://bucket/my.model", "URL")]:
        assert cause in command(*arguments, "--out", out, status=1).stderr
    assert not Path(quick["data_dir"]).exists()


def test_the_card_tells_what_trained_the_model_and_no_name(quick, few, tmp_path):
    path = train_model(quick["corpus.path"], ["sdc_vsm"], quick)
    card, scored = Recognizer.load(path).model.card, trials(path.parents[1], "sdc_vsm")
    renamed = shutil.copy(few["path"].iloc[0], tmp_path / "renamed.wav")
    recordings = [*map(Recording, [*few["path"], renamed, "missing"]), Recording(renamed, start=1)]
    assert list(card.trained_on(recordings)) == [*(few["split"] == "train"), True, False, False]
    assert all(40 < seconds < 61 for seconds in card.speech_seconds.values())
    best = scored.filter(like="score:").idxmax(axis=1).str.removeprefix("score:")
    accuracy = (best == scored["truth"]).groupby(scored["truth"]).mean()
    assert card.language_results == {k: {"clips": 2, "accuracy": v} for k, v in accuracy.items()}
    assert card.results[0]["accuracy"] == accuracy.mean()
    private = [*few["speaker"], *(Path(each).stem for each in few["path"]), str(tmp_path)]
    assert not [name for name in private if name.encode() in path.read_bytes()]


def test_a_corpus_is_read_once_and_its_headers_once(quick, monkeypatch):
    calls = []

    def counted(function):
        return lambda *args: calls.append(function.__name__) or function(*args)

    monkeypatch.setattr(datasets, "read_corpus", counted(datasets.read_corpus))
    monkeypatch.setattr(checks, "inspect_files", counted(checks.inspect_files))
    run_pipeline("sdc_vsm", quick, namespaces=["preparation"])
    assert calls == ["read_corpus", "inspect_files"]


def test_an_environment_may_choose_the_work_folder(quick, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/parameters.yml").write_text(f"data_dir: {quick.pop('data_dir')}")
    folder = run_pipeline("sdc_vsm", quick, "mine", to_outputs=["manifest"])
    assert folder == tmp_path / "work/experiments/e"
