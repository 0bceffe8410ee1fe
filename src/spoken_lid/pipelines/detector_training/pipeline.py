from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.detector_training import nodes
from spoken_lid.pipelines.ensemble_selection.pipeline import ranking_dataset
from spoken_lid.pipelines.plan import Plan
from spoken_lid.pipelines.steps import Input, step


def create_pipeline(plan: Plan) -> Pipeline:
    own, test_records = (
        partial(step, "detector_training", plan.name),
        f"{plan.front_end}.test_records",
    )
    inputs: list[Input] = [plan.make_recipe, f"{plan.front_end}.records", "sessions@arrays"]
    if plan.recipe.vectorizer:
        inputs += [f"{plan.vectors.name}.vectorizer", f"{plan.vectors.name}.vectors@matrix"]
    if plan.output_codes:
        inputs += [".codes", ranking_dataset(plan)]
    return Pipeline(
        [
            own(partial(nodes.train_scorers, plan.name), inputs, [".system", ".scores"]),
            own(nodes.score_test_sessions, [".system", test_records], ".test_scores"),
        ]
    )
