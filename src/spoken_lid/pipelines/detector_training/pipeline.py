from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.detector_training import nodes
from spoken_lid.pipelines.ensemble_selection.pipeline import ranking_dataset
from spoken_lid.pipelines.system_config import SystemConfig
from spoken_lid.pipelines.wiring import Input, node


def create_pipeline(config: SystemConfig) -> Pipeline:
    own, test_records = (
        partial(node, "detector_training", config.name),
        f"{config.front_end}.test_records",
    )
    inputs: list[Input] = [config.make_recipe, f"{config.front_end}.records", "sessions@arrays"]
    if config.recipe.vectorizer:
        inputs += [f"{config.vectors.name}.vectorizer", f"{config.vectors.name}.vectors@matrix"]
    if config.output_codes:
        inputs += [".codes", ranking_dataset(config)]
    return Pipeline(
        [
            own(partial(nodes.train_scorers, config.name), inputs, [".system", ".scores"]),
            own(nodes.score_test_sessions, [".system", test_records], ".test_scores"),
        ]
    )
