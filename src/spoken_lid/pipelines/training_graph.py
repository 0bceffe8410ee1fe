"""The graph from a corpus to a model and its report. A node that two systems share runs once."""

from dataclasses import dataclass

from kedro.pipeline import Pipeline

from spoken_lid.demo import DEMO_NOTICE
from spoken_lid.parameters.root import Parameters
from spoken_lid.pipelines.corpus import pipeline as corpus
from spoken_lid.pipelines.evaluation import pipeline as evaluation
from spoken_lid.pipelines.fusion import pipeline as fusion
from spoken_lid.pipelines.system import pipeline as system
from spoken_lid.pipelines.system_config import SystemConfig


@dataclass(frozen=True)
class Run:
    """What decides the shape of the pipelines."""

    parameters: Parameters
    has_ldc_catalog: bool = False
    has_corpus: bool = False
    """Whether the catalog's ``corpus`` has a location, from corpus.path or its own."""

    @property
    def source(self) -> str:
        return "ldc" if self.has_ldc_catalog else "corpus" if self.has_corpus else "demo"

    @property
    def warnings(self) -> list[str]:
        return [DEMO_NOTICE] if self.source == "demo" else []


def join(*parts: Pipeline) -> Pipeline:
    return Pipeline({node for part in parts for node in part.nodes})


def trials(name: str, configs: list[SystemConfig]) -> Pipeline:
    """From sessions to the trials of these systems together."""
    scoring = fusion.create_pipeline(name, configs), evaluation.create_trials_pipeline(name)
    return join(*map(system.create_pipeline, configs), *scoring)


def recognizer(run: Run, name: str, systems: list[str]) -> Pipeline:
    """From the corpus to a model and its report: one system under its own name, or a fusion."""
    configs = [SystemConfig(run.parameters, each) for each in dict.fromkeys(systems)]
    few_copies = all(config.recipe.few_copies for config in configs)
    return join(
        corpus.create_pipeline(run.source, run.parameters, few_copies),
        *(trials(config.name, [config]) for config in configs if config.name != name),
        trials(name, configs),
        fusion.create_model_pipeline(name, configs, run.warnings),
        evaluation.create_pipeline(name, configs, run.warnings, nist=run.source == "ldc"),
    )
