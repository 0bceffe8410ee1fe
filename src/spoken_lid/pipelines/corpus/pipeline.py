from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.corpora import LDC_READERS, SPLITS
from spoken_lid.parameters.root import Parameters
from spoken_lid.pipelines.corpus import nodes, side_corpora
from spoken_lid.pipelines.wiring import node

_node = partial(node, "preparation", "")


def create_pipeline(source: str, parameters: Parameters) -> Pipeline:
    """``source`` is "corpus" (the catalog's entry), "ldc" or "demo"."""
    corpus = {"corpus": "corpus", "ldc": "ldc_corpus", "demo": "demo_corpus"}[source]
    train, dev, calibration, test = splits = [f"{split}_split" for split in SPLITS]
    settings, seed, audio = "params:corpus", "params:seed", "audio_settings"
    training = [train, dev, calibration, "cuts", "other_sessions", settings, "params:augment", seed]
    graph = [
        _node(
            nodes.find_speech,
            [corpus, settings, "params:audio", "cache"],
            ["manifest", "cuts", "skipped", audio],
        ),
        _node(nodes.split_corpus, ["manifest", settings, seed], splits),
        _node(
            side_corpora.make_other_sessions,
            ["other_languages", "manifest", "cuts", audio, "cache"],
            "other_sessions",
        ),
        _node(nodes.make_sessions, [*training, "cache"], ["sessions@table", "fold_notes"]),
        _node(nodes.limit_session_length, ["sessions@table", audio], "model_settings"),
        _node(
            nodes.make_test_sessions,
            [test, "cuts", train, "model_settings", "cache"],
            "test_sessions@table",
        ),
    ]
    if parameters.recognizers.corpus:
        inputs = ["phone_recordings", "manifest", "cuts", "sessions@table"]
        graph.append(_node(side_corpora.choose_recognizer_rows, inputs, "recognizer_rows"))
    if source == "demo":
        graph.append(_node(nodes.synthesise_demo, ["params:demo", "cache"], corpus))
    if source == "ldc":
        graph.append(_node(nodes.join_ldc, ["params:ldc", *LDC_READERS], corpus))
    return Pipeline(graph)
