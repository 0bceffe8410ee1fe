from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.frontends.nodes import train_front_end
from spoken_lid.pipelines.system_config import SystemConfig
from spoken_lid.pipelines.wiring import Input, node
from spoken_lid.stages.extraction import extract_records


def create_pipeline(config: SystemConfig) -> Pipeline:
    own = partial(node, "front_end", config.front_end)
    training: list[Input] = [config.make_recipe, "sessions@table", "cache"]
    if config.parameters.recognizers.corpus:
        training.append("recognizer_rows")
    testing = [".front_end", "test_sessions@arrays", "cache"]
    return Pipeline(
        [
            own(train_front_end, training, ".front_end"),
            own(extract_records, [".front_end", "sessions@arrays", "cache"], ".records"),
            own(extract_records, testing, ".test_records", "extract_test_records"),
        ]
    )
