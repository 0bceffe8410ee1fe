from kedro.pipeline import Pipeline

from spoken_lid.pipelines.growth import nodes
from spoken_lid.pipelines.wiring import node, typed_parameters


def create_pipeline() -> Pipeline:
    """From the model ``grow.model`` and a corpus to a model that knows both."""
    return Pipeline(
        [
            node(
                "preparation",
                "grow",
                nodes.find_speech,
                ["base_model", "added_corpus", typed_parameters, "cache"],
                [".sessions@table", "fold_notes"],
            ),
            node(
                "front_end",
                "grow",
                nodes.encode_sessions,
                ["base_model", ".sessions@arrays", "cache"],
                ".record_paths",
            ),
            node(
                "export",
                "grow",
                nodes.grow_model,
                ["base_model", ".record_paths", ".sessions@table", "fold_notes", typed_parameters],
                [".model", ".summary"],
            ),
        ]
    )
