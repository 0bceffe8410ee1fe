from functools import partial
from operator import attrgetter

from kedro.pipeline import Node, Pipeline

from spoken_lid.parameters.root import Parameters
from spoken_lid.pipelines import training_graph
from spoken_lid.pipelines.corpus import pipeline as corpus
from spoken_lid.pipelines.fusion.nodes import assemble_model
from spoken_lid.pipelines.ready import nodes, sessions
from spoken_lid.pipelines.ready.systems import MODELS, ReadySystem
from spoken_lid.pipelines.system.pipeline import create_pipeline as create_system_pipeline
from spoken_lid.pipelines.wiring import Input, node, typed_parameters

# The dataset of each system's sessions.
_SESSIONS = {"fast": "world", "first": "world", "second": "world", "third": "sample"}


def create_pipeline(run: training_graph.Run) -> Pipeline:
    """From a corpus of several collections to the models that ``ready.build`` names."""
    build, settings = run.parameters.ready.build, attrgetter("ready")
    first = f"{MODELS[build[0]][0]}_encoder.front_end"
    choosing: list[Input] = ["sessions@table", "manifest", first, settings, "params:seed", "cache"]
    sampling: list[Input] = ["world.sessions@table", settings]
    graph = [
        node("front_end", "world", sessions.choose_sessions, choosing, ".sessions@table"),
        node("front_end", "sample", sessions.choose_fewer_sessions, sampling, ".sessions@table"),
        *(each for name in build for each in _export(name)),
    ]
    trained = [
        Pipeline(
            create_system_pipeline(ReadySystem(run.parameters, system)),
            inputs={"sessions@arrays": f"{own}.sessions@arrays"},
        )
        for system, own in _SESSIONS.items()
    ]
    prepared = corpus.create_pipeline(run.source, run.parameters)
    whole = training_graph.join(prepared, *trained, Pipeline(graph))
    return whole.to_outputs(*(f"{name}.model" for name in build))


def _export(name: str) -> list[Node]:
    systems, scores = (
        {system: f"{system}.{kind}" for system in MODELS[name]} for kind in ("system", "scores")
    )
    heard = {system: f"{_SESSIONS[system]}.sessions@arrays" for system in systems}
    front_ends = {f"{system}_encoder": f"{system}_encoder.front_end" for system in systems}
    as_dict = partial(Parameters.model_dump, mode="json")
    fused: list[Input] = [systems, scores, heard, typed_parameters]
    assembled: list[Input] = ["model_settings", as_dict, ".calibration", systems, front_ends]
    finished: list[Input] = [".plain_model", scores, heard, "world.sessions@table", "manifest"]
    outputs = [".model", ".language_table", ".summary"]
    return [
        node("fusion", name, partial(nodes.calibrate, name), fused, ".calibration"),
        node("export", name, partial(assemble_model, []), assembled, ".plain_model"),
        node("export", name, nodes.finish_model, [*finished, typed_parameters], outputs),
    ]
