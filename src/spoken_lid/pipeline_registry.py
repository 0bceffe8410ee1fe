"""The project's pipelines, shaped by the parameters of the run."""

from kedro.pipeline import Pipeline

from spoken_lid.pipelines.growth import pipeline as growth
from spoken_lid.pipelines.papers.pipeline import create_paper_a, create_paper_b
from spoken_lid.pipelines.ready import pipeline as ready
from spoken_lid.pipelines.training_graph import recognizer
from spoken_lid.project.configuration import ExperimentConfigLoader
from spoken_lid.systems.registry import SYSTEMS


def register_pipelines() -> dict[str, Pipeline]:
    run = ExperimentConfigLoader.latest_run
    registered = {name: recognizer(run, name, [name]) for name in SYSTEMS}
    registered["fusion"] = recognizer(run, "fusion", run.parameters.fusion.systems)
    registered |= {"paper_a": create_paper_a(run), "paper_b": create_paper_b(run)}
    registered |= {
        "ready": ready.create_pipeline(run),
        "grow": growth.create_pipeline(run.parameters),
    }
    return {"__default__": registered["ppr_vsm"], **registered}
