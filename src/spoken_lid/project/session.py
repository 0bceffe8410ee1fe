"""A Kedro session that holds its experiment while the caller reads the results."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from kedro.framework.context import KedroContext
from kedro.framework.session import KedroSession
from kedro.io import DataCatalog

from spoken_lid.project.workspace import hold_experiment


@dataclass(frozen=True)
class FinishedRun:
    """``str`` gives its results, and where its report and model are."""

    name: str
    """The pipeline's, which is also that of its results' folders."""
    folder: Path
    """The experiment's."""
    catalog: Any
    outputs: dict[str, Any]
    """The datasets that no node reads, as Kedro returns them."""

    @property
    def model(self) -> Path:
        return self.catalog[f"{self.name}.model"].path

    def __str__(self) -> str:
        lines = []
        summaries = sorted(each for each in self.outputs if each.endswith(".summary"))
        for name in (each.removesuffix(".summary") for each in summaries):
            lines += ["", self.outputs[f"{name}.summary"].load()]
            for kind in ("report", "model"):
                dataset = self.catalog[f"{name}.{kind}"]
                if hasattr(type(dataset), "path") and dataset.exists():  # a user's may have none
                    lines.append(f"{kind.capitalize()}: {dataset.path}")
        return "\n".join(lines)


class ExperimentSession(KedroSession):
    def load_context(self) -> KedroContext:
        return self._context

    @cached_property
    def _context(self) -> KedroContext:
        return super().load_context()

    @contextmanager
    def running(self, pipeline_names: list[str], **options: Any) -> Iterator[FinishedRun]:
        """As ``run``. No other run can change the experiment's files until the block ends."""
        loader: Any = self._context.config_loader
        with hold_experiment(loader.parameters, loader.experiment_folder):
            outputs = KedroSession.run(self, pipeline_names=pipeline_names, **options)
            catalog = DataCatalog.from_config(loader["catalog"], loader["credentials"])
            yield FinishedRun("+".join(pipeline_names), loader.experiment_folder, catalog, outputs)
