from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.fusion import nodes
from spoken_lid.pipelines.plan import Plan, step


def create_pipeline(name: str, plans: list[Plan]) -> Pipeline:
    """The calibration of these systems together, in the namespace ``name``."""
    inputs = [".scores", "sessions@arrays", "params:fusion", "params:seed"]
    absolute = [scorer.absolute for plan in plans for scorer in plan.recipe.scorers.values()]
    steps = [step(name, partial(nodes.calibrate, absolute), inputs, ".calibration")]
    if [plan.name for plan in plans] != [name]:
        for kind in ("scores", "test_scores"):
            inputs = [f"{plan.name}.{kind}" for plan in plans]
            steps.append(step(name, nodes.stack_scores, inputs, f".{kind}", f"stack_{kind}"))
    return Pipeline(steps)


def create_model_pipeline(name: str, plans: list[Plan], warnings: list[str]) -> Pipeline:
    inputs = ["model_settings", ".parameters", ".calibration"]
    for plan in plans:
        inputs += [f"{plan.name}.system", f"{plan.front_end}.front_end"]
    return Pipeline([step(name, partial(nodes.assemble_model, warnings), inputs, ".model")])
