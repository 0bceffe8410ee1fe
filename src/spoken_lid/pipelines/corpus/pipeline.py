from functools import partial
from operator import attrgetter

from kedro.pipeline import Pipeline

from spoken_lid.corpora import preparation
from spoken_lid.corpora.layouts.ldc import LDC_READERS
from spoken_lid.corpora.manifest import SPLITS
from spoken_lid.parameters.root import Parameters
from spoken_lid.pipelines.corpus import nodes, side_corpora
from spoken_lid.pipelines.wiring import Input, node

_node = partial(node, "preparation", "")


def create_pipeline(source: str, parameters: Parameters, few_copies: bool = False) -> Pipeline:
    """``source`` is "corpus" (the catalog's entry), "ldc", "demo", or "matched" to a model."""
    corpus = "corpus" if source == "corpus" else f"{source}_corpus"
    grows = source == "matched"  # and the model keeps its own audio settings
    train, dev, calibration, test = splits = [f"{split}_split" for split in SPLITS]
    settings, seed, audio = "params:corpus", "params:seed", "audio_settings"
    training: list[Input] = [train, dev, calibration, "cuts", "other_sessions"]
    training += [attrgetter("corpus"), attrgetter("augment"), seed, "cache"]
    make_sessions = partial(preparation.make_sessions, few_copies=few_copies)
    graph = [
        _node(
            preparation.find_speech,
            [corpus, settings, "base_audio" if grows else "params:audio", "cache"],
            ["manifest", "cuts", "skipped", audio],
        ),
        _node(preparation.split_corpus, ["manifest", settings, seed], splits),
        _node(
            side_corpora.make_other_sessions,
            ["other_languages", "manifest", "cuts", audio, "cache"],
            "other_sessions",
        ),
        _node(make_sessions, training, ["sessions@table", "fold_notes"]),
        _node(
            preparation.make_test_sessions,
            [test, "cuts", train, audio if grows else "model_settings", "cache"],
            "test_sessions@table",
        ),
    ]
    if not grows:
        inputs = ["sessions@table", audio]
        graph.append(_node(preparation.limit_session_length, inputs, "model_settings"))
    if parameters.recognizers.corpus:
        inputs = ["phone_recordings", "manifest", "cuts", "sessions@table"]
        graph.append(_node(side_corpora.choose_recognizer_rows, inputs, "recognizer_rows"))
    if source == "demo":
        graph.append(_node(nodes.synthesise_demo, ["params:demo", "cache"], corpus))
    if source == "ldc":
        graph.append(_node(nodes.join_ldc, ["params:ldc", *LDC_READERS], corpus))
    return Pipeline(graph)
