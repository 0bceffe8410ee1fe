from functools import partial
from operator import attrgetter

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.fusion import nodes
from spoken_lid.pipelines.system_config import SystemConfig
from spoken_lid.pipelines.wiring import Input, node, typed_parameters
from spoken_lid.stages.interfaces import GrowingScorer


def create_pipeline(name: str, configs: list[SystemConfig]) -> Pipeline:
    """The calibration of these systems together, under ``name``."""
    own = partial(node, "fusion", name)
    inputs: list[Input] = [".scores", "sessions@arrays", attrgetter("fusion"), "params:seed"]
    absolute = [scorer.absolute for config in configs for scorer in config.recipe.scorers.values()]
    graph = [own(partial(nodes.calibrate, absolute), inputs, ".calibration")]
    if [config.name for config in configs] != [name]:
        for kind in ("scores", "test_scores"):
            inputs = [f"{config.name}.{kind}" for config in configs]
            graph.append(own(nodes.stack_scores, inputs, f".{kind}", f"stack_{kind}"))
    return Pipeline(graph)


def create_model_pipeline(name: str, configs: list[SystemConfig], warnings: list[str]) -> Pipeline:
    """The model file. It comes after the evaluation, since its card holds the results."""
    own = partial(node, "export", name)
    described = [".results", ".trials", "sessions@table"]
    if configs[0].parameters.recognizers.corpus:
        described.append("recognizer_rows")
    parts: list[Input] = [
        *("model_settings", ".parameters", ".calibration"),
        {config.name: f"{config.name}.system" for config in configs},
        {config.recipe.front_end_name: f"{config.front_end}.front_end" for config in configs},
    ]
    parts.append(".card")
    graph = [own(partial(nodes.describe_model, name), described, ".card")]
    scorers = [scorer for config in configs for scorer in config.recipe.scorers.values()]
    if any(isinstance(scorer, GrowingScorer) for scorer in scorers):
        inputs: list[Input] = [".scores", "sessions@arrays", typed_parameters]
        graph.append(own(partial(nodes.calibrate_growth, scorers), inputs, ".growth"))
        parts.append(".growth")
    return Pipeline([*graph, own(partial(nodes.assemble_model, warnings), parts, ".model")])
