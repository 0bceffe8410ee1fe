"""What surrounds a run: its checks, its timings and its log."""

import logging
import time
from contextlib import ExitStack
from typing import Any

from kedro.framework.context import KedroContext
from kedro.framework.hooks import hook_impl
from kedro.pipeline import Node, Pipeline

from spoken_lid.errors import ParameterError
from spoken_lid.project.configuration import ExperimentConfigLoader
from spoken_lid.project.lineage import Lineage
from spoken_lid.project.workspace import experiment_lock, hold_experiment

logger = logging.getLogger(__name__)

_ANNOUNCED = {
    "synthesise_demo": "synthesising the demo corpus",
    "find_speech": "finding the speech",
    "train_front_end": "training the front end",
    "extract_records": "running the front end",
    "run_front_ends": "running the front end",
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
            if not experiment_lock(folder).is_locked:  # a session of Kedro's own holds nothing
                stack.enter_context(hold_experiment(parameters, folder))
            self.lineage = Lineage(folder)
            self.lineage.check_inputs(pipeline, catalog)
            self.resources = stack.pop_all()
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
    def after_pipeline_run(self) -> None:
        self.resources.close()

    @hook_impl
    def on_pipeline_error(self) -> None:
        self.resources.close()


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
