import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from support import command, pairs, read_manifest

from spoken_lid.archive.audit import Audit, audit_corpus, judge_labels
from spoken_lid.archive.audit_page import audit_page
from spoken_lid.archive.label_noise import label_posteriors
from spoken_lid.parameters.report import ReportSettings


def simulate(wrong, foreign, *, sizes, seed=0):
    """Gaussian scores, which are true log-likelihoods, halved as by a calibration on bad labels."""
    random, count = np.random.default_rng(seed), 4000
    truth = random.choice(len(sizes), count, p=np.divide(sizes, sum(sizes)))
    case = random.choice(3, count, p=[1 - wrong - foreign, wrong, foreign])
    points = random.normal(size=(count, len(sizes) + 1))
    points[np.arange(count), np.where(case == 2, -1, truth)] += 4
    likelihoods = np.exp(4 * points)
    labels = truth.copy()
    for row in np.flatnonzero(case == 1):
        labels[row] = random.choice(truth[truth != truth[row]])
    out_of_set = likelihoods[:, -1] / (likelihoods[:, -1] + likelihoods[:, :-1].mean(axis=1))
    return case, label_posteriors(
        2 * points[:, :-1], labels, random.uniform(2, 9, count), out_of_set
    )


@pytest.mark.parametrize("sizes", [[1] * 6, [10, 3, 1, 1]])
@pytest.mark.parametrize(("wrong", "foreign"), [(0, 0), (0.05, 0), (0.15, 0.05)])
def test_the_posteriors_count_the_bad_labels(wrong, foreign, sizes):
    case, posteriors = simulate(wrong, foreign, sizes=sizes)
    for number, posterior in enumerate(posteriors):
        assert posterior.sum() == pytest.approx((case == number).sum(), rel=0.1, abs=8)
    assert (np.argmax(posteriors, axis=0) == case).mean() > 0.98


def test_scores_that_say_nothing_cast_no_doubt():
    random = np.random.default_rng(0)
    scores, labels = random.normal(0, 0.01, (30, 4)), np.arange(30) % 4
    assert label_posteriors(scores, labels, np.full(30, 5.0), np.full(30, 0.5)).right.min() > 0.9


@pytest.mark.parametrize(("usual_seconds", "flag"), [(6, "too short"), (0.6, "")])
def test_half_a_second_of_speech_vouches_for_no_label(usual_seconds, flag):
    labels = pd.Series(["de", "en"] * 300)
    scores = np.random.default_rng(0).normal(0, 2, 600) + np.where(labels == "de", 9, -9)
    trials = pd.DataFrame({"score:de": scores, "score:en": 0.0, "audit_row": labels.index})
    trials = trials.assign(speech_seconds=float(usual_seconds), out_of_set=0.1)
    trials.loc[0, ["score:de", "speech_seconds"]] = 0.3, 0.5
    judged = judge_labels(trials, labels)
    assert judged["flag"].tolist() == [flag] + [""] * 599
    assert np.isnan(judged["probability"][0]) == bool(flag)


def test_the_page_lists_and_marks_every_flagged_row():
    rows = pd.DataFrame({"probability": np.linspace(0, 1, 900), "row": range(900), "flag": ""})
    rows = rows.assign(path="a.wav", truth="de", suggested="en", speech_seconds=2.5)
    rows.loc[:249, "flag"], rows.loc[890, "flag"] = "wrong label", "rare label"
    rows.loc[300:599, ["probability", "flag"]] = np.nan, "no speech"
    html = audit_page(Audit(rows, rows, []), "", ".", ReportSettings()).html
    assert html.count('<tr class="flagged">') == 251 and html.count(">no speech<") == 300
    assert html.count(">2.5<") == 551


def test_an_audit_ranks_every_row_of_every_split(corpus, small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = read_manifest(corpus).query("duration != '3'")[["path", "language", "speaker", "split"]]
    table = table.reset_index(drop=True)
    real, swapped = table["language"].copy(), [0, len(table) - 1]
    table.loc[swapped, "language"] = [next(n for n in real if n != real[row]) for row in swapped]
    table.loc[5, "language"] = "mistyped"
    soundfile.write("silence.wav", np.zeros(32000), 16000)
    for path in ("silence.wav", "gone.wav"):
        table.loc[len(table)] = path, real[0], "", "test"
    Path("m.csv").write_text(table.to_csv(index=False).replace("\n", "\n\n", 2))
    options = ["--system", "ppr_vsm", "--params", pairs(small), "--report", "audit.html"]
    result = command("audit", "m.csv", "--out", "suspects.csv", *options)

    found = pd.read_csv("suspects.csv")
    assert list(found)[:4] == ["path", "language", "suggested", "probability"]
    assert sorted(found["row"]) == [*table.index]
    assert found[["path", "language"]].equals(
        table.loc[found["row"], ["path", "language"]].reset_index(drop=True)
    )
    assert found["probability"][:-2].is_monotonic_increasing
    assert set(swapped) <= set(found["row"][:5])
    lines = Path("m.csv").read_text().splitlines()
    assert [lines[line - 1].partition(",")[0] for line in found["line"]] == found["path"].tolist()
    by_row = found.set_index("row")
    assert by_row["suggested"][swapped].tolist() == real[swapped].tolist()
    assert by_row["flag"][5] == "rare label"
    assert [flag.partition(":")[0] for flag in found["flag"][-2:]] == ["no speech", "unreadable"]
    assert f": {(1 - found['probability']).sum():.1f} of {len(table) - 2} (" in result.stdout
    assert "Accuracy" not in result.stdout
    assert f"{small['data_dir']} keeps a copy of the speech" in result.stdout

    html = Path("audit.html").read_text("utf-8")
    assert Path(re.search(r'<audio [^>]*src="([^"]+)"', html)[1]).samefile(found["path"][0])
    assert str(corpus.parent) not in html and str(tmp_path) not in html
    assert not any(speaker in html for speaker in table["speaker"] if speaker)

    Path("suspects.csv").write_text("my notes")
    command("audit", "m.csv", "--out", "suspects.csv", status=1)
    assert Path("suspects.csv").read_text() == "my notes"


def test_a_corpus_of_one_language_is_sent_to_identify(corpus, tmp_path):
    read_manifest(corpus).assign(language="de", dialect="").to_csv(tmp_path / "m.csv", index=False)
    assert "use identify" in command("audit", tmp_path / "m.csv", status=1).stderr


def test_a_first_audit_in_a_fresh_process_with_the_default_workers(corpus, tmp_path):
    table = read_manifest(corpus).query("split == 'train'")[["path", "language", "speaker"]]
    table.to_csv(tmp_path / "m.csv", index=False)
    options = ["--system", "gmm_ubm", "--params", "gmm_ubm.components=4", "--out", "suspects.csv"]
    arguments = [sys.executable, "-m", "spoken_lid", "audit", "m.csv", *options]
    (tmp_path / "temporary").mkdir()
    settings = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path / "temporary")}}
    result = subprocess.run(arguments, capture_output=True, text=True, check=False, **settings)
    assert (result.returncode, "Traceback" in result.stderr) == (0, False), result.stderr
    assert result.stdout.split()[:3] == ["path", "language", "suggested"]
    assert len(pd.read_csv(tmp_path / "suspects.csv")) == len(table)
    left = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert left == {"m.csv", "suspects.csv", "suspects.csv.sha256"}  # and no copy of the speech


def test_a_killed_audit_leaves_no_speech(corpus, tmp_path):
    arguments = [sys.executable, "-m", "spoken_lid", "audit", corpus, "--system", "ppr_vsm"]
    settings = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    process = subprocess.Popen(arguments, stderr=subprocess.PIPE, **settings)
    while not any(tmp_path.glob("*/cache/speech/*/*")) and process.poll() is None:
        time.sleep(0.02)
    process.kill()
    process.communicate(timeout=60)  # until every process that shares the pipe has ended
    assert process.returncode == -signal.SIGKILL
    assert not any(tmp_path.glob("*/cache"))


def test_python_audits_a_table_in_memory_and_prints_nothing(corpus, small, capfd):
    table = read_manifest(corpus).query("split == 'train'")[["path", "language", "speaker"]]
    table.iloc[7, 1] = table["language"].iloc[-1]
    found = audit_corpus(table, "ppr_vsm", small)
    assert capfd.readouterr().out == ""
    assert found.table.loc[0, ["row", "path"]].tolist() == [7, table["path"].iloc[7]]


def test_the_default_audit_encodes_each_session_once(corpus, tmp_path):
    table = read_manifest(corpus).query("split == 'train'").groupby("language").head(4)
    settings = {"encoder.model": "openai/whisper-tiny", "data_dir": tmp_path, "workers": 1}
    found = audit_corpus(table[["path", "language", "speaker"]], parameters=settings)
    assert found.table["probability"].count() == len(table)
    (sessions,) = map(pd.read_parquet, tmp_path.glob("experiments/*/03_primary/sessions.parquet"))
    assert set(sessions["copy"]) == {""}
    assert len([*tmp_path.glob("cache/records/*/*")]) == len(sessions)
