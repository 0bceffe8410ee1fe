from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.detector_training import nodes
from spoken_lid.pipelines.ensemble_selection.pipeline import ranking_dataset
from spoken_lid.pipelines.plan import Plan, step


def create_pipeline(plan: Plan) -> Pipeline:
    name, test_records = plan.name, f"{plan.front_end}.test_records"
    inputs = [".recipe", f"{plan.front_end}.records", "sessions@arrays"]
    if plan.recipe.vectorizer:
        inputs += [f"{plan.vectors.name}.vectorizer", f"{plan.vectors.name}.vectors"]
    if plan.output_codes:
        inputs += [".codes", ranking_dataset(plan)]
    return Pipeline(
        [
            step(name, plan.make_recipe, ["parameters"], ".recipe"),
            step(name, partial(nodes.train_scorers, name), inputs, [".system", ".scores"]),
            step(name, nodes.score_test_sessions, [".system", test_records], ".test_scores"),
        ]
    )
