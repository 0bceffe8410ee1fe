from kedro.pipeline import Pipeline

from spoken_lid.pipelines.frontends import nodes
from spoken_lid.pipelines.plan import Plan, step


def create_pipeline(plan: Plan) -> Pipeline:
    name = plan.front_end
    return Pipeline(
        [
            step(name, plan.make_front_end, ["parameters"], ".untrained"),
            step(
                name, nodes.train_front_end, [".untrained", "sessions@table", "cache"], ".front_end"
            ),
            step(
                name, nodes.extract_records, [".front_end", "sessions@arrays", "cache"], ".records"
            ),
            step(
                name,
                nodes.extract_records,
                [".front_end", "test_sessions@arrays", "cache"],
                ".test_records",
                "extract_test_records",
            ),
        ]
    )
