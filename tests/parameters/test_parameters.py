import subprocess
import sys
from pathlib import Path

import pytest
from support import command

from spoken_lid.errors import ParameterError
from spoken_lid.parameters.root import nest
from spoken_lid.project.configuration import ExperimentConfigLoader
from tools import parameter_docs

ROOT = Path(__file__).parents[2]


def load(env=None, **changes):
    return ExperimentConfigLoader(str(ROOT / "conf"), env, nest(changes)).parameters


def test_the_parameter_file_and_page_are_current():
    assert (ROOT / "conf/base/parameters.yml").read_text(
        "utf-8"
    ) == parameter_docs.parameters_file()
    assert (ROOT / "docs/parameters.md").read_text("utf-8") == parameter_docs.parameters_page()


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("ensemble.stratgy", "ovo", r"did you mean ensemble\.strategy"),
        ("ensmble.strategy", "ovo", r"did you mean ensemble\.strategy"),
        ("strategy", "ovo", r"did you mean ensemble\.strategy"),
        ("ensemble", "ovo", "is a block"),
        ("ensemble.strategy", "ova", "should be 'dar'"),
        ("sdc.k", 40, "at most 100"),
        ("experiment", 1.1, "read as a number"),
        ("experiment", "../out", "experiment"),
        ("fusion.systems", "ppr_vsm+sdc_svm", "did you mean sdc_vsm"),
        ("ensemble.partitions", "ppr_lm", "neither a file nor"),
        ("ldc.callfriend", "discs", "need --env callfriend"),
    ],
)
def test_faults_are_named_before_any_work(key, value, message):
    with pytest.raises(ParameterError, match=message):
        load(**{key: value})


def test_environments_are_layered_key_by_key(tmp_path):
    (tmp_path / "parameters.yml").write_text("bag:\n  order: 3\nseed: 4\n")
    parameters = load(f"paper,{tmp_path}", seed=5)
    assert (parameters.bag.order, parameters.bag.counts, parameters.seed) == (3, "best_path", 5)


@pytest.mark.parametrize("text", ["bag: [", "- bag", "bag:\n  order: ${x}", "bag:\n\torder: 3"])
def test_a_broken_parameter_file_is_one_line(tmp_path, text):
    (tmp_path / "parameters.yml").write_text(text)
    with pytest.raises(ParameterError, match=tmp_path.name) as caught:
        load(str(tmp_path))
    assert "\n" not in str(caught.value)


def test_each_set_of_parameters_has_its_own_experiment():
    names = [each.experiment for each in (load(), load("paper"), load(seed=1), load(seed=2))]
    assert len(set(names)) == 4
    assert names[0] == load(workers=7).experiment == "demo"


@pytest.mark.parametrize("option", ["--pipeline", "--pipelines"])
def test_kedro_run_gives_one_line_errors(option):
    arguments = [sys.executable, "-m", "kedro", "run", f"{option}=ppr_vsm", "--params", "sed=1"]
    result = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr == "Error: unknown parameter sed (did you mean seed?)\n"


def test_a_missing_gpu_is_a_clear_error(corpus, tmp_path):
    if pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this machine has a GPU")
    result = command(
        "run", "--params", f"corpus.path={corpus},device=cuda,data_dir={tmp_path}", status=1
    )
    assert "finds no CUDA GPU" in result.stderr
