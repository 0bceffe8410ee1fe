from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.system_config import SystemConfig
from spoken_lid.pipelines.vectorizers import nodes
from spoken_lid.pipelines.wiring import Input, node


def create_pipeline(config: SystemConfig) -> Pipeline:
    own, records = partial(node, "vectorizer", config.name), f"{config.front_end}.records"
    training: list[Input] = [config.make_recipe, records, "sessions@arrays", "cache"]
    return Pipeline(
        [
            own(nodes.train_vectorizer, training, ".vectorizer"),
            own(nodes.make_vectors, [".vectorizer", records, "cache"], ".vectors@matrix"),
        ]
    )
