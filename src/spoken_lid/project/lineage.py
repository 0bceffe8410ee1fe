"""Whether the files that a run takes from earlier runs exist, and still belong together."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from kedro.pipeline import Pipeline

from spoken_lid.core.files import write_text
from spoken_lid.core.storage import fingerprint
from spoken_lid.errors import ParameterError
from spoken_lid.project.datasets import RunFile

_TABLES = ("manifest", "sessions", "test_sessions")


class Lineage:
    """The version of each table of recordings when each dataset of an experiment was saved.

    Vectors and scores are matched with these tables by row. A run that starts from a later node
    must not take them from before the corpus changed, or it would shuffle the labels.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / ".lineage.json"
        saved = {}
        with suppress(FileNotFoundError, ValueError):
            saved = json.loads(self.path.read_bytes())
        self.tables: dict[str, str] = saved.get("tables", {})
        self.datasets: dict[str, dict[str, str]] = saved.get("datasets", {})

    def record(self, dataset: str, data: Any) -> None:
        name = dataset.partition("@")[0]
        if name in _TABLES:
            self.tables[name] = fingerprint(pd.util.hash_pandas_object(data).to_numpy())
        self.datasets[name] = {table: self.tables.get(table, "") for table in _sources(name)}
        write_text(self.path, json.dumps({"tables": self.tables, "datasets": self.datasets}))

    def check_inputs(self, pipeline: Pipeline, catalog: Any) -> None:
        for dataset in sorted(pipeline.inputs()):
            if not isinstance(catalog.get(dataset), RunFile):
                continue
            made_from = self.datasets.get(dataset.partition("@")[0], {})
            if not catalog.exists(dataset):
                fault = "no earlier run has made it"
            elif not made_from.items() <= self.tables.items():
                fault = "the corpus or its settings have changed since it was made"
            else:
                continue
            raise ParameterError(
                f"this part of the pipeline needs {dataset} of the experiment "
                f"{self.path.parent.name}, but {fault}; run the whole pipeline, or name another "
                "experiment with --params experiment=NAME"
            )


def _sources(name: str) -> list[str]:
    """The tables whose rows a dataset depends on."""
    if "." not in name:
        return ["manifest"]
    return ["manifest", "sessions", *(["test_sessions"] if ".test_" in name else [])]
