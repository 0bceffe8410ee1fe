from functools import partial

from kedro.pipeline import Node, Pipeline

from spoken_lid.parameters.root import Parameters
from spoken_lid.pipelines import training_graph
from spoken_lid.pipelines.corpus import pipeline as corpus
from spoken_lid.pipelines.fusion.nodes import assemble_model
from spoken_lid.pipelines.ready import nodes, sessions
from spoken_lid.pipelines.system.nodes import make_vectors, train_vectorizer
from spoken_lid.pipelines.wiring import Input, node, typed_parameters
from spoken_lid.stages.extraction import extract_records
from spoken_lid.systems.base import Recipe
from spoken_lid.systems.encoder.ready.recipe import encoder_means

# Each system's settings begin with this in the block `ready`.
_PREFIXES = {"ready-fast": "fast_", "ready": "", "second-opinion": "best_"}


def create_pipeline(run: training_graph.Run) -> Pipeline:
    """From a corpus of several collections to the models that ``ready.build`` names."""
    seconds = run.parameters.ready.best_seconds
    graph = [
        *(_choose_sessions(name) for name in ("ready-fast", "ready")),
        node(
            "front_end",
            "second-opinion",
            partial(sessions.choose_fewer_sessions, seconds=seconds),
            ["ready.sessions@table"],
            ".sessions@table",
        ),
        *(each for name in _PREFIXES for each in _train(name)),
        node(
            "fusion",
            "ready-best",
            nodes.join_scores,
            [
                *("ready.scores", "second-opinion.scores"),
                *("ready.sessions@arrays", "second-opinion.sessions@arrays"),
            ],
            ".scores",
        ),
        *_export("ready-fast", ["ready-fast"]),
        *_export("ready", ["ready"]),
        *_export("ready-best", ["ready", "second-opinion"]),
    ]
    whole = training_graph.join(corpus.create_pipeline(run.source, run.parameters), Pipeline(graph))
    return whole.to_outputs(*(f"{name}.model" for name in run.parameters.ready.build))


def _recipe(name: str, parameters: Parameters) -> Recipe:
    model, layer = (
        getattr(parameters.ready, _PREFIXES[name] + key) for key in ("encoder", "layer")
    )
    settings = parameters.encoder.model_copy(update={"model": model, "layer": layer})
    # The second opinion hears little speech, and two systems have to fit in one small file.
    return encoder_means(settings, f"{name}_encoder", 32 if name == "second-opinion" else 128)


def _choose_sessions(name: str) -> Node:
    inputs = ["sessions@table", "manifest", ".front_end", "params:seed"]
    return node("front_end", name, sessions.choose_sessions, inputs, ".sessions@table")


def _train(name: str) -> list[Node]:
    recipe, heard = partial(_recipe, name), [".records", ".sessions@arrays"]
    return [
        node("front_end", name, nodes.load_encoder, [recipe], ".front_end"),
        node("front_end", name, extract_records, [".front_end", heard[1], "cache"], ".records"),
        node("vectorizer", name, train_vectorizer, [recipe, *heard, "cache"], ".vectorizer"),
        node(
            "vectorizer",
            name,
            make_vectors,
            [".vectorizer", ".records", "cache"],
            ".vectors@matrix",
        ),
        node(
            "detector_training",
            name,
            partial(nodes.train_system, name),
            [recipe, *heard, ".vectorizer", ".vectors@matrix"],
            [".system", ".scores"],
        ),
    ]


def _export(name: str, parts: list[str]) -> list[Node]:
    """The model of these systems, calibrated on the sessions that the last of them has heard."""
    systems = {part: f"{part}.system" for part in parts}
    front_ends = {f"{part}_encoder": f"{part}.front_end" for part in parts}
    scored = [".scores", f"{parts[-1]}.sessions@arrays"]
    as_dict = partial(Parameters.model_dump, mode="json")
    assembled: list[Input] = ["model_settings", as_dict, ".calibration", systems, front_ends]
    return [
        node("fusion", name, nodes.calibrate, [*scored, systems, typed_parameters], ".calibration"),
        node("export", name, partial(assemble_model, []), assembled, ".plain_model"),
        node(
            "export",
            name,
            nodes.finish_model,
            [".plain_model", *scored, f"{parts[0]}.sessions@table", typed_parameters],
            [".model", ".language_table", ".summary"],
        ),
    ]
