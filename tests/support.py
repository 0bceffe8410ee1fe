"""Builders that several test modules share."""

import numpy as np
import pandas as pd
from click.testing import CliRunner

from spoken_lid.commands.main import main
from spoken_lid.project.training import training
from spoken_lid.stages.session_table import SessionTable


def clustered_vectors(classes, per_class, dimensions, *, spread=1.0, seed=0):
    """Unit vectors around class means that come in families, as languages do."""
    rng = np.random.default_rng(seed)
    families = rng.normal(size=(max(2, classes // 3), dimensions))
    means = 0.6 * families[rng.integers(len(families), size=classes)]
    means += rng.normal(size=means.shape) * rng.uniform(0.5, 1, (classes, 1))
    labels = np.repeat(np.arange(classes), per_class)
    vectors = means[labels] + spread * rng.normal(size=(len(labels), dimensions))
    vectors -= vectors.mean(axis=0)
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32), labels


def sessions_for(labels, splits="train"):
    """Sessions without audio, in five folds."""
    names = [f"class{number:03}" for number in range(max(labels) + 1)]
    table = pd.DataFrame({"label": np.array(names)[labels], "split": splits})
    table = table.assign(truth=table["label"], fold=table.index % 5, row=table.index, channel=-1)
    table = table.assign(
        key="", file="", path="", copy="", speaker="", gender="", speech_seconds=5.0
    )
    table.attrs = {"classes": names, "class_targets": names}
    return SessionTable.from_table(table)


def command(*arguments, status=0, stdin=None):
    """Run spoken-lid, and check its exit status."""
    result = CliRunner().invoke(
        main, list(map(str, arguments)), input=stdin, catch_exceptions=False
    )
    assert result.exit_code == status, result.output
    return result


def pairs(parameters):
    return ",".join(f"{key}={value}" for key, value in parameters.items())


def read_manifest(path):
    """A manifest with absolute paths, to alter and save elsewhere."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return table.assign(path=[str(path.parent / each) for each in table["path"]])


def results(folder, name):
    """The results of a run, for its longest trials."""
    table = pd.read_parquet(folder / "08_reporting" / name / "results.parquet")
    return table.groupby("system").first()


def trials(folder, name):
    return pd.read_parquet(folder / "07_model_output" / name / "trials.parquet")


def train_model(corpus, systems, parameters=None, env=None, out=None):
    """Train, and return the model's path in its experiment."""
    with training(corpus, systems, parameters, env, out) as run:
        return run.model
