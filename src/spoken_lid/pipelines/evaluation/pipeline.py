from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.evaluation import nodes
from spoken_lid.pipelines.plan import Plan, step
from spoken_lid.reporting.scored_recordings import make_trials

TRIAL_INPUTS = ["sessions@arrays", "test_sessions@arrays", "manifest"]


def create_trials_pipeline(name: str) -> Pipeline:
    inputs = [
        ".calibration",
        ".scores",
        ".test_scores",
        *TRIAL_INPUTS,
        "params:fusion",
        "params:seed",
    ]
    return Pipeline(
        [
            step(name, make_trials, inputs, ".trials"),
            step(name, nodes.record_parameters, ["parameters"], ".parameters"),
        ]
    )


def create_pipeline(name: str, plans: list[Plan], warnings: list[str], *, nist: bool) -> Pipeline:
    """The results of each system alone, and then of ``name`` if that is their fusion."""
    scored = list(dict.fromkeys([*(plan.name for plan in plans), name]))
    report_inputs = [".all_trials", ".notes", ".parameters", "timings"]
    trials = [f"{each}.trials" for each in scored]
    steps = [
        step(name, partial(nodes.gather, scored), trials, ".all_trials", "gather_trials"),
        step(name, partial(nodes.gather_notes, warnings), ["fold_notes", ".trials"], ".notes"),
        step(name, nodes.tabulate_results, [".all_trials"], ".results"),
        step(name, nodes.draw_det_curves, [".all_trials"], ".det_curves"),
        step(name, nodes.summarise, [".results", ".notes"], ".summary"),
        step(name, nodes.record_timings, ["timings", ".results"], ".timings"),
    ]
    if coded := [plan.name for plan in plans if plan.output_codes]:
        tables = [f"{each}.partitions" for each in coded]
        gather = partial(nodes.gather, coded)
        steps.append(step(name, gather, tables, ".all_partitions", "gather_partitions"))
        report_inputs.append(".all_partitions")
    if nist:
        steps.append(step(name, nodes.write_nist_results, [".trials"], ".nist_results"))
    return Pipeline([*steps, step(name, nodes.write_report, report_inputs, ".report")])
