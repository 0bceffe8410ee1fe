from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.ensemble_selection import nodes
from spoken_lid.pipelines.system_config import SystemConfig
from spoken_lid.pipelines.wiring import Input, node
from spoken_lid.scoring.output_codes import OutputCodes


def create_pipeline(config: SystemConfig) -> Pipeline:
    own, ranking = partial(node, "ensemble_selection", config.name), ranking_dataset(config)
    scorer, sessions = config.make_output_codes, "sessions@arrays"
    known: list[Input] = [scorer, f"{config.vectors.name}.vectors@space", sessions]
    graph = [
        own(OutputCodes.choose_cost, known, ".cost"),
        own(nodes.describe_partitions, [ranking, sessions], ".partitions"),
        own(nodes.train_ensemble, [*known, ranking, ".cost"], ".codes"),
    ]
    if config.partitions is None and config.partition_source is None:
        graph.append(own(OutputCodes.select, [*known, ".cost"], ranking, "select_partitions"))
    elif config.partition_source is None:
        graph.append(own(nodes.read_partitions, [scorer, sessions], ranking))
    return Pipeline(graph)


def ranking_dataset(config: SystemConfig) -> str:
    return f"{(config.partition_source or config).name}.ranking"
