"""The project's pipelines."""

from kedro.framework.project import pipelines
from kedro.pipeline import Pipeline

from spoken_lid.parameters.root import Parameters
from spoken_lid.pipelines.assembly import Run, recognizer
from spoken_lid.pipelines.papers.pipeline import create_paper_a, create_paper_b
from spoken_lid.systems.registry import SYSTEMS

_run = Run(Parameters())


def shape_pipelines(run: Run) -> None:
    """Have Kedro register the pipelines anew for this run: it tells the registry nothing itself."""
    global _run
    _run = run
    pipelines.configure(__name__)


def register_pipelines() -> dict[str, Pipeline]:
    registered = {name: recognizer(_run, name, [name]) for name in SYSTEMS}
    registered["fusion"] = recognizer(_run, "fusion", _run.parameters.fusion.systems)
    registered |= {"paper_a": create_paper_a(_run), "paper_b": create_paper_b(_run)}
    return {"__default__": registered["ppr_vsm"], **registered}
