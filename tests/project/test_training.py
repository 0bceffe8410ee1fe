import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from support import command, pairs, read_manifest, results, train_model, trials

from spoken_lid import Recognizer, Recording
from spoken_lid.errors import CorpusError
from spoken_lid.formats.labels import LabelIndex
from spoken_lid.project.training import run_pipeline, train
from spoken_lid.systems.phones.front_end import PhoneFrontEnd

ROOT = Path(__file__).parents[2]


def run(corpus, small, name="ppr_vsm", env=None, **changes):
    return run_pipeline(name, small | {"corpus.path": str(corpus)} | changes, env)


def saved(table, folder):
    table.to_csv(folder / "corpus.csv", index=False)
    return folder / "corpus.csv"


def scores(folder, name="ppr_vsm"):
    return trials(folder, name).filter(like="score:").to_numpy()


def recognizer_names(folder, name="ppr_vsm"):
    (front_end,) = Recognizer.load(folder / "06_models" / f"{name}.model").model.front_ends.values()
    return list(front_end.inventories)


def test_self_trained_recognizers_tell_the_languages_apart(model):
    assert results(model.parents[1], "ppr_vsm").loc["ppr_vsm", "accuracy"] >= 0.9


def test_kedro_run_trains_the_demo_and_says_that_it_is_synthetic(tmp_path):
    sizes = {f"demo.{split}_speakers": 3 for split in ("train", "dev", "calibration", "test")}
    sizes |= {"demo.classes": 3, "demo.longest_trial_seconds": 10, "data_dir": tmp_path}
    arguments = [
        sys.executable,
        "-m",
        "kedro",
        "run",
        "--pipeline=ppr_vsm",
        "--params",
        pairs(sizes),
    ]
    result = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "synthetic" in result.stdout
    assert "Accuracy" in result.stdout
    assert "on the transcripts of" in result.stderr
    model = Path(result.stdout.splitlines()[-1].removeprefix("Model: "))
    assert "synthetic" in Recognizer.load(model).model.warnings[0]


def test_cross_validation_finds_nothing_in_shuffled_labels(corpus, small, tmp_path):
    table = read_manifest(corpus).query("split == 'train'").assign(dialect="")
    table["language"] = np.random.default_rng(0).permutation(np.resize(["a", "b"], len(table)))
    assert results(run(saved(table, tmp_path), small), "ppr_vsm")["accuracy"].item() < 0.72


def test_a_speaker_on_both_sides_is_named(corpus, small, tmp_path):
    table = read_manifest(corpus)
    table.loc[table.groupby("split").head(1).index, "speaker"] = "twice-heard"
    result = command(
        "train",
        saved(table, tmp_path),
        "--out",
        tmp_path / "m",
        "--params",
        pairs(small),
        "--system",
        "ppr_vsm",
        status=1,
    )
    assert "twice-heard" in result.stderr.splitlines()[-1]


def test_one_long_file_a_language_is_folded_in_time(corpus, small, tmp_path):
    table = read_manifest(corpus).query("split == 'train'")
    for language, rows in table.groupby("language"):
        (tmp_path / "audio" / language).mkdir(parents=True)
        joined = np.concatenate([soundfile.read(path)[0] for path in rows["path"][:5]])
        soundfile.write(tmp_path / "audio" / language / "all.wav", joined, 8000)
    folder = run(tmp_path / "audio", small)
    assert "optimistic" in (folder / "08_reporting/ppr_vsm/summary.txt").read_text()
    assert results(folder, "ppr_vsm")["accuracy"].item() > 0.7


@pytest.mark.parametrize(
    "system", ["ppr_vsm", "sdc_vsm", "ppr_lm", "gmm_ubm,gmm_svm,gmm_unigram,gmm_bigram"]
)
def test_the_defaults_work_on_two_languages_of_ten_clips(corpus, small, tmp_path, system):
    table = read_manifest(corpus)
    table = table[table["dialect"] == ""]
    clips = table.query("split == 'train'").groupby("language").head(10)
    recognizer = train(
        saved(clips, tmp_path), system, {k: small[k] for k in ("data_dir", "workers")}
    )
    test = table.query("split == 'test' and duration == '10'")
    answers = [answer.language for answer in recognizer.identify_many(test["path"])]
    assert np.mean(answers == test["language"]) >= 0.75


def test_bad_files_are_skipped_and_listed_up_to_a_limit(corpus, small, model, tmp_path):
    table = read_manifest(corpus)
    (tmp_path / "text.wav").write_text("not audio")
    soundfile.write(tmp_path / "nan.wav", np.full(8000, np.nan), 8000, "FLOAT")
    soundfile.write(tmp_path / "silent.wav", np.zeros(8000), 8000)
    paths = [str(tmp_path / f"{name}.wav") for name in ("text", "nan", "silent", "missing")]
    bad = table.query("split == 'train'").head(4).assign(path=paths, recording="")
    manifest = saved(pd.concat([table, bad]), tmp_path)
    folder = run(manifest, small)
    assert sorted(pd.read_csv(folder / "02_intermediate/skipped.csv")["path"]) == sorted(paths)
    np.testing.assert_array_equal(scores(folder), scores(model.parents[1]))
    with pytest.raises(CorpusError, match="max_skipped_share"):
        run(manifest, small, **{"corpus.max_skipped_share": 0.01})


@pytest.mark.parametrize("source", ["ctm", "column", "corpus"])
def test_recognizers_train_on_transcripts(corpus, small, tmp_path, source):
    table, index = read_manifest(corpus), LabelIndex(corpus.with_name("phones.ctm"))
    table["phones"] = [" ".join(s.labels) if (s := index.find(p)) else "" for p in table["path"]]
    changes = {
        "ctm": {"recognizers.labels": str(index.path)},
        "column": {"corpus.path": str(saved(table, tmp_path))},
        "corpus": {"recognizers.corpus": str(saved(table, tmp_path))},
    }[source]
    folder = run(corpus, small, **changes)
    assert recognizer_names(folder) == sorted(set(table["language"][table["phones"] != ""]))
    assert results(folder, "ppr_vsm")["accuracy"].item() >= 0.8


@pytest.mark.parametrize("kind", ["mlf", "ctm"])
def test_tokenized_strings_stand_in_for_decoding(corpus, small, model, tmp_path, kind):
    command("tokenize", model, corpus.parent, "--out", tmp_path, "--format", kind)
    files = sorted(map(str, tmp_path.iterdir()))
    folder = run(corpus, small, **{"recognizers.strings": files})
    assert results(folder, "ppr_vsm")["accuracy"].item() >= 0.8
    imported, trial = folder / "06_models/ppr_vsm.model", trials(folder, "ppr_vsm").iloc[0]
    assert str(tmp_path).encode() not in imported.read_bytes()
    assert "one --phones file" in command("identify", imported, trial["path"], status=1).stderr
    options = ["--closed-set", *(word for file in files[::-1] for word in ("--phones", file))]
    answer = json.loads(command("identify", imported, trial["path"], "--json", *options).stdout)
    expected = np.exp(trial[f"score:{answer['language']}"])
    assert answer["probability"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "changes",
    [
        {"bag.order": 3},
        {"bag.order": 1, "bag.weighting": "tfllr"},
        {"augment.copies": "speed+noise+telephone"},
    ],
)
def test_other_settings_learn_too(corpus, small, changes):
    folder = run(corpus, small, "fusion", **changes, **{"fusion.systems": "ppr_vsm+ppr_lm"})
    assert (results(folder, "fusion")["accuracy"] >= 0.7).all()


def test_brno_recognizers_stack_with_our_own(corpus, small, shared):
    models = shared / "phnrec/models/PHN_CZ_SPDAT_LCRC_N1500"
    folder = run(corpus, small, **{"brno.models": str(models), "recognizers.use": "hmm+brno"})
    assert recognizer_names(folder)[3:] == [models.name]
    assert results(folder, "ppr_vsm")["accuracy"].item() >= 0.9


def test_partitions_are_reused_from_a_system_or_its_table(corpus, small, model):
    table = model.parent / "ppr_vsm" / "partitions.csv"
    by_name, by_file = (
        run(corpus, small, "sdc_vsm", **{"ensemble.partitions": str(s)}) for s in ("ppr_vsm", table)
    )
    assert (by_name / "06_models/sdc_vsm/partitions.csv").read_text() == table.read_text()
    np.testing.assert_array_equal(scores(by_name, "sdc_vsm"), scores(by_file, "sdc_vsm"))


def test_a_fused_model_decodes_once_and_scores_as_its_pipeline_did(corpus, small, monkeypatch):
    path = train_model(corpus, ["ppr_vsm", "ppr_lm", "sdc_vsm"], small)
    trial, calls, transform = (
        trials(path.parents[1], "fusion").iloc[-1],
        [],
        PhoneFrontEnd.transform,
    )
    monkeypatch.setattr(PhoneFrontEnd, "transform", lambda *a: calls.append(1) or transform(*a))
    answer = Recognizer.load(path).identify(trial["path"])
    assert len(calls) == 1
    expected = trial.filter(like="score:").astype(float)
    np.testing.assert_allclose(np.log(list(answer.probabilities.values())), expected, atol=1e-3)


def test_a_new_strategy_reuses_the_front_end(corpus, small, model, monkeypatch):
    for method in ("fit", "transform"):
        monkeypatch.setattr(PhoneFrontEnd, method, lambda *_: pytest.fail("decoded again"))
    output = command(
        "sweep", "ensemble.strategy=ovr,ovo", corpus, "--params", pairs(small | {"experiment": "s"})
    ).stdout
    assert "ensemble.strategy" in output
    folders = [Path(small["data_dir"], "experiments", name) for name in ("s-ovr", "s-ovo/ppr_vsm")]
    assert command("compare", *folders).stdout in output


def test_changed_audio_and_settings_are_never_served_stale(corpus, small, model, tmp_path):
    copy = shutil.copytree(corpus.parent, tmp_path / "copy") / corpus.name
    before = scores(run(copy, small))
    np.testing.assert_array_equal(before, scores(model.parents[1]))
    victim = Path(read_manifest(copy).query("split == 'test'")["path"].iloc[0])
    original = shutil.copy2(victim, tmp_path / "original")
    soundfile.write(victim, soundfile.read(victim)[0][::-1], 8000, soundfile.info(victim).subtype)
    shutil.copystat(original, victim)
    assert list((scores(run(copy, small)) != before).any(axis=1)) == [True] + [False] * (
        len(before) - 1
    )
    assert not np.allclose(scores(run(corpus, small, **{"recognizers.penalty": -3})), before)


def test_a_run_records_how_long_its_nodes_took(model):
    path = model.parents[1] / "07_model_output/ppr_vsm/timings.json"
    assert json.loads(path.read_bytes())["ensemble_selection.ppr_vsm.select_partitions"] > 0


def test_a_killed_run_resumes_and_any_workers_give_the_same_result(corpus, small, model, tmp_path):
    own = small | {"data_dir": str(tmp_path), "corpus.path": str(corpus)}
    process = subprocess.Popen([sys.executable, "-m", "spoken_lid", "run", "--params", pairs(own)])

    def records():
        return {file: file.stat().st_mtime_ns for file in tmp_path.glob("cache/records/*/[!.]*")}

    while len(records()) < 10 and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    finished = records()
    folder = run_pipeline("ppr_vsm", own | {"workers": 2})
    assert finished.items() <= records().items()
    np.testing.assert_allclose(scores(folder), scores(model.parents[1]), atol=1e-9)


def test_what_an_earlier_run_cached_changes_no_score(corpus, small, model, tmp_path):
    table, own = read_manifest(corpus), {"data_dir": str(tmp_path)}
    two_trials = pd.concat([table.query("split == 'train'"), table.query("split == 'test'")[-2:]])
    run(saved(two_trials, tmp_path), small, **own)  # whose records are a lone job
    np.testing.assert_array_equal(scores(run(corpus, small, **own)), scores(model.parents[1]))


def test_other_languages_teach_the_out_of_set_model(corpus, small, tmp_path):
    table = read_manifest(corpus)
    other = table["language"] == sorted(set(table["language"]))[-1]
    manifest = saved(table[~other | (table["split"] == "test")], tmp_path)
    plain, taught = (
        trials(run(manifest, small, **{"out_of_set.corpus": c}), "ppr_vsm")
        for c in (None, str(corpus))
    )
    outside = ~taught["truth"].isin(table["language"][~other])
    assert taught["out_of_set"][outside].mean() > taught["out_of_set"][~outside].mean()
    assert not np.allclose(plain["out_of_set"], taught["out_of_set"])


def test_train_will_not_replace_a_file_that_is_no_model(corpus, small, model, tmp_path):
    (tmp_path / "notes").write_text("mine")
    arguments = ["train", corpus, "--system", "ppr_vsm", "--params", pairs(small), "--out"]
    assert "would be lost" in command(*arguments, tmp_path / "notes", status=1).stderr
    for _ in range(2):
        command(*arguments, tmp_path / "new" / "model")
    assert (tmp_path / "new" / "model").read_bytes() == model.read_bytes()


def test_a_rate_that_gives_the_language_away_is_not_heard(corpus, small, tmp_path):
    table = read_manifest(corpus)
    for row in table.index[table["language"] == table["language"][0]]:
        wide = soxr.resample(soundfile.read(table["path"][row])[0], 8000, 16000)
        table.loc[row, "path"] = str(tmp_path / f"{row}.wav")
        soundfile.write(table["path"][row], wide, 16000)
    model = Recognizer.load(train_model(saved(table, tmp_path), ["sdc_vsm"], small)).model
    (speech,) = Recording(table["path"][0]).sessions(model.audio)
    assert speech.sample_rate == 8000


def test_long_test_recordings_are_cut_as_identify_cuts_them(corpus, small, tmp_path):
    table = read_manifest(corpus)
    test = table.query("split == 'test' and duration == '10'")
    joined = np.concatenate([soundfile.read(path)[0] for path in test["path"][:4]])
    soundfile.write(tmp_path / "long.wav", joined, 8000)
    long = test[:1].assign(path=str(tmp_path / "long.wav"), recording="")
    model = train_model(saved(pd.concat([table, long]), tmp_path), ["ppr_vsm"], small)
    recognizer, trial = Recognizer.load(model), scores(model.parents[1])[-1]
    sessions = list(Recording(tmp_path / "long.wav").sessions(recognizer.model.audio))
    seconds = np.array([each.seconds for each in sessions])
    verdict = recognizer.model.calibration.judge(recognizer.model.score_sessions(sessions), seconds)
    assert len(sessions) > 1
    np.testing.assert_allclose(np.exp(trial), np.exp(verdict.log_likelihoods), atol=1e-4)
    # `identify` cuts those sessions further, into windows, which moves the answer a little.
    answer = recognizer.identify(tmp_path / "long.wav")
    np.testing.assert_allclose(np.exp(trial), list(answer.probabilities.values()), atol=0.05)


def test_odd_folder_names_are_only_names(corpus, small, model, tmp_path):
    folder = tmp_path / "my ${x} {a}, b"
    folder.mkdir()
    odd = run(saved(read_manifest(corpus), folder), small, data_dir=folder)
    np.testing.assert_array_equal(scores(odd), scores(model.parents[1]))


@pytest.mark.parametrize(
    ("systems", "copies"),
    [
        ("encoder_vsm", {"crop", "noisy_telephone"}),
        ("encoder_vsm+sdc_vsm", {"crop", "speed", "noise", "telephone"}),
    ],
)
def test_only_an_encoder_alone_gets_fewer_copies(quick, systems, copies):
    changes = {"augment.copies": None, "fusion.systems": systems}
    folder = run_pipeline("fusion", quick | changes, to_outputs=["sessions@table"])
    assert set(pd.read_parquet(folder / "03_primary/sessions.parquet")["copy"]) == {"", *copies}
