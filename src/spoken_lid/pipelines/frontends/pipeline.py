from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.frontends.nodes import extract_records, train_front_end
from spoken_lid.pipelines.plan import Plan
from spoken_lid.pipelines.steps import Input, step


def create_pipeline(plan: Plan) -> Pipeline:
    own = partial(step, "front_end", plan.front_end)
    training: list[Input] = [plan.make_recipe, "sessions@table", "cache"]
    if plan.parameters.recognizers.corpus:
        training.append("recognizer_rows")
    testing = [".front_end", "test_sessions@arrays", "cache"]
    return Pipeline(
        [
            own(train_front_end, training, ".front_end"),
            own(extract_records, [".front_end", "sessions@arrays", "cache"], ".records"),
            own(extract_records, testing, ".test_records", "extract_test_records"),
        ]
    )
