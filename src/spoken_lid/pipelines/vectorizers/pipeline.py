from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.plan import Plan
from spoken_lid.pipelines.steps import Input, step
from spoken_lid.pipelines.vectorizers import nodes


def create_pipeline(plan: Plan) -> Pipeline:
    own, records = partial(step, "vectorizer", plan.name), f"{plan.front_end}.records"
    training: list[Input] = [plan.make_recipe, records, "sessions@arrays", "cache"]
    return Pipeline(
        [
            own(nodes.train_vectorizer, training, ".vectorizer"),
            own(nodes.make_vectors, [".vectorizer", records, "cache"], ".vectors@matrix"),
        ]
    )
