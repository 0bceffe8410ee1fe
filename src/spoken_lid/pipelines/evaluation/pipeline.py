from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.evaluation import nodes
from spoken_lid.pipelines.system_config import SystemConfig
from spoken_lid.pipelines.wiring import Input, node, typed_parameters
from spoken_lid.reporting.figures import det_figure
from spoken_lid.reporting.results import results_table

TRIAL_INPUTS = ["sessions@arrays", "test_sessions@arrays", "manifest"]


def create_trials_pipeline(name: str) -> Pipeline:
    inputs: list[Input] = [typed_parameters, ".calibration", ".scores", ".test_scores"]
    outputs = [".trials", ".parameters"]
    return Pipeline([node("evaluation", name, nodes.make_trials, inputs + TRIAL_INPUTS, outputs)])


def create_pipeline(
    name: str, configs: list[SystemConfig], warnings: list[str], *, nist: bool
) -> Pipeline:
    """The results of each system alone, and then of ``name`` if that is their fusion."""
    own = partial(node, "evaluation", name)
    trials = {each: f"{each}.trials" for each in [*(config.name for config in configs), name]}
    partitions = {
        config.name: f"{config.name}.partitions" for config in configs if config.output_codes
    }
    reported: list[Input] = [trials, ".notes", typed_parameters, "timings", partitions]
    reported += [".model", "sessions@arrays"]
    graph = [
        own(partial(nodes.gather_notes, warnings), ["fold_notes", ".trials"], ".notes"),
        own(results_table, [trials], ".results", "tabulate_results"),
        own(det_figure, [trials], ".det_curves", "draw_det_curves"),
        own(nodes.summarise, [".results", ".notes"], ".summary"),
        own(nodes.record_timings, ["timings", ".results"], ".timings"),
        node("export", name, nodes.write_report, reported, ".report"),
    ]
    if nist:
        graph.append(own(nodes.write_nist_results, [".trials"], ".nist_results"))
    return Pipeline(graph)
