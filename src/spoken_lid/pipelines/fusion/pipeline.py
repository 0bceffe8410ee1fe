from functools import partial
from operator import attrgetter

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.fusion import nodes
from spoken_lid.pipelines.plan import Plan
from spoken_lid.pipelines.steps import Input, step, typed_parameters
from spoken_lid.stages.interfaces import GrowingScorer


def create_pipeline(name: str, plans: list[Plan]) -> Pipeline:
    """The calibration of these systems together, under ``name``."""
    own = partial(step, "fusion", name)
    inputs: list[Input] = [".scores", "sessions@arrays", attrgetter("fusion"), "params:seed"]
    absolute = [scorer.absolute for plan in plans for scorer in plan.recipe.scorers.values()]
    steps = [own(partial(nodes.calibrate, absolute), inputs, ".calibration")]
    if [plan.name for plan in plans] != [name]:
        for kind in ("scores", "test_scores"):
            inputs = [f"{plan.name}.{kind}" for plan in plans]
            steps.append(own(nodes.stack_scores, inputs, f".{kind}", f"stack_{kind}"))
    return Pipeline(steps)


def create_model_pipeline(name: str, plans: list[Plan], warnings: list[str]) -> Pipeline:
    """The model file. It comes after the evaluation, since its card holds the results."""
    own = partial(step, "export", name)
    described = [".results", ".trials", "sessions@table"]
    if plans[0].parameters.recognizers.corpus:
        described.append("recognizer_rows")
    parts: list[Input] = [
        *("model_settings", ".parameters", ".calibration"),
        {plan.name: f"{plan.name}.system" for plan in plans},
        {plan.recipe.front_end_name: f"{plan.front_end}.front_end" for plan in plans},
    ]
    parts.append(".card")
    steps = [own(partial(nodes.describe_model, name), described, ".card")]
    scorers = [scorer for plan in plans for scorer in plan.recipe.scorers.values()]
    if any(isinstance(scorer, GrowingScorer) for scorer in scorers):
        inputs: list[Input] = [".scores", "sessions@arrays", typed_parameters]
        steps.append(own(partial(nodes.calibrate_growth, scorers), inputs, ".growth"))
        parts.append(".growth")
    return Pipeline([*steps, own(partial(nodes.assemble_model, warnings), parts, ".model")])
