from functools import partial

from kedro.pipeline import Pipeline
from kedro.pipeline.node import Node

from spoken_lid.pipelines.system import nodes
from spoken_lid.pipelines.system_config import SystemConfig
from spoken_lid.pipelines.wiring import Input, node
from spoken_lid.scoring.output_codes import OutputCodes
from spoken_lid.stages.extraction import extract_records


def create_pipeline(config: SystemConfig) -> Pipeline:
    own, graph = partial(node, "detector_training", config.name), _front_end(config)
    inputs: list[Input] = [config.make_recipe, f"{config.front_end}.records", "sessions@arrays"]
    if config.recipe.vectorizer:
        graph += _vectorizer(config.vectors)
        inputs += [f"{config.vectors.name}.vectorizer", f"{config.vectors.name}.vectors@matrix"]
    ranking = f"{(config.partition_source or config).name}.ranking"
    if config.output_codes:
        graph += _ensemble_selection(config, ranking)
        inputs += [".codes", ranking]
    if config.partition_source:
        graph += create_pipeline(config.partition_source).to_outputs(ranking).nodes
    testing = [".system", f"{config.front_end}.test_records"]
    graph.append(own(partial(nodes.train_scorers, config.name), inputs, [".system", ".scores"]))
    graph.append(own(nodes.score_test_sessions, testing, ".test_scores"))
    return Pipeline(set(graph))  # it may share its front end with the source of its partitions


def _front_end(config: SystemConfig) -> list[Node]:
    own = partial(node, "front_end", config.front_end)
    training: list[Input] = [config.make_recipe, "sessions@table", "cache"]
    if config.parameters.recognizers.corpus:
        training.append("recognizer_rows")
    testing = [".front_end", "test_sessions@arrays", "cache"]
    return [
        own(nodes.train_front_end, training, ".front_end"),
        own(extract_records, [".front_end", "sessions@arrays", "cache"], ".records"),
        own(extract_records, testing, ".test_records", "extract_test_records"),
    ]


def _vectorizer(config: SystemConfig) -> list[Node]:
    own, records = partial(node, "vectorizer", config.name), f"{config.front_end}.records"
    training: list[Input] = [config.make_recipe, records, "sessions@arrays", "cache"]
    return [
        own(nodes.train_vectorizer, training, ".vectorizer"),
        own(nodes.make_vectors, [".vectorizer", records, "cache"], ".vectors@matrix"),
    ]


def _ensemble_selection(config: SystemConfig, ranking: str) -> list[Node]:
    own = partial(node, "ensemble_selection", config.name)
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
    return graph
