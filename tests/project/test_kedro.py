"""Kedro's own options and conventions."""

import json
import logging
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from kedro.io import DataCatalog, MemoryDataset
from kedro.runner import ParallelRunner, ThreadRunner
from support import pairs, train_model, trials

from spoken_lid import Recognizer
from spoken_lid.errors import ParameterError
from spoken_lid.parameters.root import nest
from spoken_lid.pipeline_registry import register_pipelines
from spoken_lid.project.configuration import ExperimentConfigLoader
from spoken_lid.project.training import run_pipeline, train
from spoken_lid.scoring.calibration import Calibration

CONF = Path(__file__).parents[2] / "conf"


def scores(folder):
    return trials(folder, "sdc_vsm").filter(like="score:").to_numpy()


def test_a_run_starts_from_every_node(quick):
    folder = run_pipeline("sdc_vsm", quick)
    whole = scores(folder)
    for node in register_pipelines()["sdc_vsm"].nodes:
        run_pipeline("sdc_vsm", quick, from_nodes=[node.name], to_nodes=[node.name])
    np.testing.assert_array_equal(scores(folder), whole)


@pytest.mark.parametrize(
    ("env", "changes"),
    [(None, {"recognizers.corpus": "x", "brno.models": "y"}), ("callfriend", {})],
)
def test_no_pipeline_keeps_a_dataset_only_in_memory(env, changes):
    loader = ExperimentConfigLoader(str(CONF), env, nest(changes))
    catalog = DataCatalog.from_config(loader["catalog"])
    made = {name for each in register_pipelines().values() for name in each.all_outputs()}
    assert len(made) > 100
    assert [n for n in made if isinstance(catalog.get(n), MemoryDataset | None)] == []


def test_a_failed_run_says_how_to_resume_and_that_works(quick, monkeypatch, caplog):
    caplog.set_level(logging.WARNING, "kedro.runner")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Calibration, "fit", lambda *_, **__: 1 / 0)
        run_pipeline("sdc_vsm", quick)
    nodes = caplog.text.partition('--from-nodes "')[2].partition('"')[0].split(",")
    assert "fusion.sdc_vsm.calibrate" in nodes
    folder = run_pipeline("sdc_vsm", quick, from_nodes=nodes)
    assert Recognizer.load(folder / "06_models/sdc_vsm.model").model.card.results


def test_a_later_node_refuses_missing_inputs_and_those_of_an_older_corpus(quick, few):
    late = {"from_nodes": ["fusion.sdc_vsm.calibrate"]}
    with pytest.raises(ParameterError, match="no earlier run has made it"):
        run_pipeline("sdc_vsm", quick, **late)
    run_pipeline("sdc_vsm", quick)
    few[::-1].to_csv(quick["corpus.path"], index=False)
    run_pipeline("sdc_vsm", quick, namespaces=["preparation"])
    with pytest.raises(ParameterError, match="changed since it was made"):
        run_pipeline("sdc_vsm", quick, **late)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"only_missing_outputs": True}, "stale"),
        ({}, {"runner": ParallelRunner}, "ParallelRunner is not supported"),
        ({}, {"runner": ThreadRunner}, "ThreadRunner is not supported"),
        ({"data_dir": "s3://bucket/work"}, {}, "local or mounted disk"),
    ],
)
def test_what_cannot_be_right_is_refused(quick, tmp_path, monkeypatch, changes, options, message):
    monkeypatch.chdir(tmp_path)
    options = {key: value() if key == "runner" else value for key, value in options.items()}
    with pytest.raises(ParameterError, match=message):
        run_pipeline("sdc_vsm", quick | changes, **options)
    assert [path.name for path in tmp_path.rglob("[!.C]*") if path.is_file()] == ["few.csv"]
    assert not Path("s3:").exists()


def test_globals_credentials_and_versions_are_honoured(quick, tmp_path, monkeypatch):
    env = tmp_path / "mine"
    env.mkdir()
    (env / "globals.yml").write_text(f"data_dir: {tmp_path}/kept\nlucky: {{number: 7}}")
    (env / "parameters.yml").write_text("seed: ${globals:lucky.number}")
    (env / "credentials.yml").write_text("store:\n  key: ${oc.env:STORE_KEY}")
    (env / "catalog.yml").write_text(
        "".join(
            f'"{{name}}.{kind}":\n'
            f"  type: spoken_lid.project.datasets.{dataset}\n"
            f"  filepath: ${{globals:data_dir}}/{{name}}.{kind}\n"
            "  versioned: true\n"
            for kind, dataset in [("model", "StoredDataset"), ("report", "TextDataset")]
        )
    )
    monkeypatch.setenv("STORE_KEY", "made up")
    loader = ExperimentConfigLoader(str(CONF), str(env))
    assert loader["credentials"] == {"store": {"key": "made up"}}
    models = [train_model(quick["corpus.path"], ["sdc_vsm"], quick, str(env)) for _ in range(2)]
    assert models == sorted(tmp_path.glob("kept/sdc_vsm.model/*/sdc_vsm.model"))
    assert len(list(tmp_path.glob("kept/sdc_vsm.report/*/sdc_vsm.report"))) == 2
    assert Recognizer.load(models[0]).model.parameters["seed"] == 7


def test_the_package_runs_as_kedros_docs_say_with_an_archive_of_its_conf(quick, tmp_path):
    shutil.copytree(CONF / "base", tmp_path / "packed/conf/base")
    (tmp_path / "packed/conf/local").mkdir()
    (tmp_path / "packed/conf/local/parameters.yml").write_text("seed: 5")
    archive = shutil.make_archive(tmp_path / "conf-spoken_lid", "gztar", tmp_path / "packed")
    options = ["--pipeline=sdc_vsm", "--conf-source", archive, "--params", pairs(quick)]
    run = subprocess.run(
        [sys.executable, "-m", "spoken_lid", *options], cwd=tmp_path, capture_output=True, text=True
    )
    assert "Accuracy" in run.stdout, run.stderr
    used = tmp_path / "work/experiments/e/07_model_output/sdc_vsm/parameters.json"
    assert json.loads(used.read_bytes())["seed"] == 5


def test_a_size_for_one_language_names_its_own_experiment():
    def name(**sizes):
        changes = {"gmm_ubm": {"language_components": sizes}}
        return ExperimentConfigLoader(str(CONF), None, changes).parameters.experiment

    assert len({name(), name(en=64), name(en=32)}) == 3


def test_a_corpus_named_in_the_catalog_is_not_replaced_by_the_demo(quick, few, tmp_path):
    (tmp_path / "mine").mkdir()
    entry = {
        "type": "spoken_lid.project.datasets.CorpusDataset",
        "location": quick.pop("corpus.path"),
    }
    (tmp_path / "mine/catalog.json").write_text(json.dumps({"corpus": entry}))
    folder = run_pipeline("sdc_vsm", quick, str(tmp_path / "mine"), to_outputs=["manifest"])
    assert pd.read_parquet(folder / "02_intermediate/manifest.parquet")["path"].tolist() == list(
        few["path"]
    )


def test_train_fuses_the_systems_that_the_parameters_list(quick):
    quick |= {"fusion.systems": "sdc_vsm+gmm_ubm", "gmm_ubm.components": 8}
    model = train(quick["corpus.path"], parameters=quick).model
    assert [system.name for system in model.systems] == ["sdc_vsm", "gmm_ubm"]
