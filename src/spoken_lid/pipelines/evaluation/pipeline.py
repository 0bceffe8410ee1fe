from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.evaluation import nodes
from spoken_lid.pipelines.plan import Plan
from spoken_lid.pipelines.steps import Input, step, typed_parameters

TRIAL_INPUTS = ["sessions@arrays", "test_sessions@arrays", "manifest"]


def create_trials_pipeline(name: str) -> Pipeline:
    inputs: list[Input] = [
        ".calibration",
        ".scores",
        ".test_scores",
        *TRIAL_INPUTS,
        typed_parameters,
    ]
    return Pipeline(
        [step("evaluation", name, nodes.make_trials, inputs, [".trials", ".parameters"])]
    )


def create_pipeline(name: str, plans: list[Plan], warnings: list[str], *, nist: bool) -> Pipeline:
    """The results of each system alone, and then of ``name`` if that is their fusion."""
    own = partial(step, "evaluation", name)
    trials = {each: f"{each}.trials" for each in [*(plan.name for plan in plans), name]}
    partitions = {plan.name: f"{plan.name}.partitions" for plan in plans if plan.output_codes}
    reported: list[Input] = [trials, ".notes", typed_parameters, "timings", partitions]
    reported += [".model", "sessions@arrays"]
    steps = [
        own(partial(nodes.gather_notes, warnings), ["fold_notes", ".trials"], ".notes"),
        own(nodes.tabulate_results, [trials], ".results"),
        own(nodes.draw_det_curves, [trials], ".det_curves"),
        own(nodes.summarise, [".results", ".notes"], ".summary"),
        own(nodes.record_timings, ["timings", ".results"], ".timings"),
        step("export", name, nodes.write_report, reported, ".report"),
    ]
    if nist:
        steps.append(own(nodes.write_nist_results, [".trials"], ".nist_results"))
    return Pipeline(steps)
