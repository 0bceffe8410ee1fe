from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.ensemble_selection import nodes
from spoken_lid.pipelines.plan import Plan
from spoken_lid.pipelines.steps import Input, step


def create_pipeline(plan: Plan) -> Pipeline:
    own, ranking = partial(step, "ensemble_selection", plan.name), ranking_dataset(plan)
    scorer, sessions = plan.make_output_codes, "sessions@arrays"
    known: list[Input] = [scorer, f"{plan.vectors.name}.vectors@space", sessions]
    steps = [
        own(nodes.choose_cost, known, ".cost"),
        own(nodes.describe_partitions, [ranking, sessions], ".partitions"),
        own(nodes.train_ensemble, [*known, ranking, ".cost"], ".codes"),
    ]
    if plan.partitions is None and plan.partition_source is None:
        steps.append(own(nodes.select_partitions, [*known, ".cost"], ranking))
    elif plan.partition_source is None:
        steps.append(own(nodes.read_partitions, [scorer, sessions], ranking))
    return Pipeline(steps)


def ranking_dataset(plan: Plan) -> str:
    return f"{(plan.partition_source or plan).name}.ranking"
