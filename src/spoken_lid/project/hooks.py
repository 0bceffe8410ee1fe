"""What surrounds a run: its workers and device, its timings, and its closing words."""

import logging
import time
from contextlib import ExitStack
from typing import Any

import joblib
from kedro.framework.context import KedroContext
from kedro.framework.hooks import hook_impl
from kedro.io import DataCatalog
from kedro.pipeline import Node, Pipeline

from spoken_lid.core.arrays import use_device
from spoken_lid.core.parallel import available_cores, connect

logger = logging.getLogger(__name__)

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
    @hook_impl
    def after_context_created(self, context: KedroContext) -> None:
        loader: Any = context.config_loader
        self.parameters = loader.parameters

    @hook_impl
    def before_pipeline_run(self, catalog: DataCatalog) -> None:
        self.started: dict[str, float] = {}
        self.timings: dict[str, float] = {}
        catalog.save("timings", self.timings)
        workers = self.parameters.workers or available_cores()
        with ExitStack() as stack:
            stack.enter_context(use_device(self.parameters.device))
            if self.parameters.scheduler:
                stack.enter_context(connect(self.parameters.scheduler))
                stack.enter_context(joblib.parallel_config("dask", n_jobs=workers))
            else:
                config = joblib.parallel_config("loky", n_jobs=workers, inner_max_num_threads=1)
                stack.enter_context(config)
            self.resources = stack.pop_all()

    @hook_impl
    def before_node_run(self, node: Node) -> None:
        self.started[node.name] = time.perf_counter()
        if words := _ANNOUNCED.get(node.name.rpartition(".")[2]):
            logger.info("%s: %s", node.namespace, words)

    @hook_impl
    def after_node_run(self, node: Node) -> None:
        self.timings[node.name] = time.perf_counter() - self.started[node.name]

    @hook_impl
    def after_pipeline_run(self, pipeline: Pipeline, catalog: Any) -> None:
        self.resources.close()
        outputs = sorted(pipeline.outputs())
        for name in (
            output.removesuffix(".summary") for output in outputs if output.endswith(".summary")
        ):
            print(f"\n{catalog.load(f'{name}.summary')}")
            for kind in ("report", "model"):
                if f"{name}.{kind}" in outputs:
                    print(f"{kind.capitalize()}: {catalog[f'{name}.{kind}'].path}")

    @hook_impl
    def on_pipeline_error(self) -> None:
        self.resources.close()
