"""What surrounds a run: its checks, lock, workers and device, its timings and closing words."""

import logging
import time
from contextlib import ExitStack
from contextvars import ContextVar
from typing import Any

from kedro.framework.context import KedroContext
from kedro.framework.hooks import hook_impl
from kedro.pipeline import Node, Pipeline

from spoken_lid.core.arrays import use_device
from spoken_lid.core.parallel import use_workers
from spoken_lid.errors import ParameterError
from spoken_lid.project.configuration import ExperimentConfigLoader
from spoken_lid.project.lineage import Lineage
from spoken_lid.project.workspace import lock_experiment, mark_work_folder

logger = logging.getLogger(__name__)

callers_stack: ContextVar[ExitStack] = ContextVar("callers_stack")
"""If set, this takes over a run's lock and workers, so that its owner can read the results."""

_ANNOUNCED = {
    "synthesise_demo": "synthesising the demo corpus",
    "find_speech": "finding the speech",
    "train_front_end": "training the front end",
    "extract_records": "running the front end",
    "train_vectorizer": "making vectors",
    "select_partitions": "choosing partitions",
    "train_ensemble": "training the ensemble",
    "train_scorers": "training the detectors",
    "write_report": "writing the report",
}


class RunHooks:
    def __init__(self) -> None:
        self.resources = ExitStack()

    @hook_impl
    def after_context_created(self, context: KedroContext) -> None:
        assert isinstance(context.config_loader, ExperimentConfigLoader)
        self.configuration = context.config_loader

    @hook_impl
    def before_pipeline_run(
        self, run_params: dict[str, Any], pipeline: Pipeline, catalog: Any
    ) -> None:
        self.resources.close()  # Kedro calls no hook when a run is interrupted
        _refuse_unsafe_options(run_params)
        parameters, folder = self.configuration.parameters, self.configuration.experiment_folder
        with ExitStack() as stack:
            stack.enter_context(use_device(parameters.device))
            stack.enter_context(use_workers(parameters.workers, parameters.scheduler))
            mark_work_folder(self.configuration.data_folder)
            stack.enter_context(lock_experiment(folder))
            self.lineage = Lineage(folder)
            self.lineage.check_inputs(pipeline, catalog)
            callers_stack.get(self.resources).enter_context(stack.pop_all())
        self.catalog = catalog
        self.started: dict[str, float] = {}
        self.timings: dict[str, float] = {}
        catalog.save("timings", self.timings)

    @hook_impl
    def before_node_run(self, node: Node) -> None:
        self.started[node.name] = time.perf_counter()
        *_, owner, function = ["", *node.name.split(".")]
        if words := _ANNOUNCED.get(function):
            logger.info("%s: %s", owner, words)

    @hook_impl
    def after_node_run(self, node: Node) -> None:
        self.timings[node.name] = time.perf_counter() - self.started[node.name]

    @hook_impl
    def after_dataset_saved(self, dataset_name: str, data: Any) -> None:
        self.lineage.record(dataset_name, data)

    @hook_impl
    def after_pipeline_run(self, pipeline: Pipeline, catalog: Any) -> None:
        outputs = sorted(pipeline.all_outputs())
        with self.resources:
            for name in (
                each.removesuffix(".summary") for each in outputs if each.endswith(".summary")
            ):
                print(f"\n{catalog.load(f'{name}.summary')}")
                for kind in ("report", "model"):
                    dataset = catalog[f"{name}.{kind}"] if f"{name}.{kind}" in outputs else None
                    if path := getattr(dataset, "path", None):  # a user's own type may have none
                        print(f"{kind.capitalize()}: {path}")

    @hook_impl
    def on_pipeline_error(self) -> None:
        self.resources.close()


RUN_HOOKS = RunHooks()


def _refuse_unsafe_options(run_params: dict[str, Any]) -> None:
    if run_params.get("only_missing_outputs"):
        raise ParameterError(
            "--only-missing-outputs would keep stale results; run without it, and the cache "
            "skips the slow work that is still valid"
        )
    for runner in ("ParallelRunner", "ThreadRunner"):
        if runner in run_params["runner"]:
            raise ParameterError(
                f"{runner} is not supported, as each node spreads its own work over the cores; "
                "use the default runner, and the parameter workers or scheduler"
            )
