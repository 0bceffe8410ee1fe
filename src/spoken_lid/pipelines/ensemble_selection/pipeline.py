from kedro.pipeline import Pipeline

from spoken_lid.pipelines.ensemble_selection import nodes
from spoken_lid.pipelines.plan import Plan, output_codes, step


def create_pipeline(plan: Plan) -> Pipeline:
    name, ranking = plan.name, ranking_dataset(plan)
    known = [".output_codes", f"{plan.vectors.name}.space", "sessions@arrays"]
    steps = [
        step(name, output_codes, [".recipe"], ".output_codes"),
        step(name, nodes.choose_cost, known, ".cost"),
        step(name, nodes.describe_partitions, [ranking, "sessions@arrays"], ".partitions"),
        step(name, nodes.train_ensemble, [*known, ranking, ".cost"], ".codes"),
    ]
    if plan.partitions is None and plan.partition_source is None:
        steps.append(step(name, nodes.select_partitions, [*known, ".cost"], ranking))
    elif plan.partition_source is None:
        steps.append(
            step(name, nodes.read_partitions, [".output_codes", "sessions@arrays"], ranking)
        )
    return Pipeline(steps)


def ranking_dataset(plan: Plan) -> str:
    return f"{(plan.partition_source or plan).name}.ranking"
