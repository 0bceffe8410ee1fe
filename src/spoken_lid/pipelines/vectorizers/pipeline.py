from kedro.pipeline import Pipeline

from spoken_lid.pipelines.plan import Plan, step
from spoken_lid.pipelines.vectorizers import nodes


def create_pipeline(plan: Plan) -> Pipeline:
    name, records = plan.name, f"{plan.front_end}.records"
    steps = [
        step(name, plan.make_recipe, ["parameters"], ".recipe"),
        step(
            name,
            nodes.train_vectorizer,
            [".recipe", records, "sessions@arrays", "cache"],
            ".vectorizer",
        ),
        step(name, nodes.make_vectors, [".vectorizer", records, "cache"], ".vectors"),
    ]
    if plan.output_codes:
        steps.append(step(name, nodes.relate_vectors, [".vectors", "sessions@arrays"], ".space"))
    return Pipeline(steps)
