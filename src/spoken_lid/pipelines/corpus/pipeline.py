from kedro.pipeline import Node, Pipeline

from spoken_lid.corpora import LDC_READERS, SPLITS
from spoken_lid.pipelines.corpus import nodes


def create_pipeline(source: str) -> Pipeline:
    """``source`` is "corpus" (the catalog's entry), "ldc" or "demo"."""
    corpus = {"corpus": "corpus", "ldc": "ldc_corpus", "demo": "demo_corpus"}[source]
    steps = [
        Node(
            nodes.check_corpus,
            [corpus, "params:corpus", "params:audio"],
            ["sound_rows", "audio_settings"],
            name="check_corpus",
        ),
        Node(
            nodes.find_speech,
            [corpus, "sound_rows", "params:corpus", "audio_settings", "cache"],
            ["manifest", "cuts", "skipped"],
            name="find_speech",
        ),
        Node(
            nodes.split_corpus,
            ["manifest", "params:corpus", "params:seed"],
            [f"{split}_split" for split in SPLITS],
            name="split_corpus",
        ),
        Node(
            nodes.make_other_sessions,
            ["other_languages", "manifest", "audio_settings", "cache"],
            "other_sessions",
            name="make_other_sessions",
        ),
        Node(
            nodes.make_sessions,
            [
                *("train_split", "dev_split", "calibration_split", "cuts", "other_sessions"),
                *("params:corpus", "params:augment", "params:seed", "cache"),
            ],
            ["sessions@table", "fold_notes"],
            name="make_sessions",
        ),
        Node(
            nodes.limit_session_length,
            ["sessions@table", "audio_settings"],
            "model_settings",
            name="limit_session_length",
        ),
        Node(
            nodes.make_test_sessions,
            ["test_split", "cuts", "train_split", "model_settings", "cache"],
            "test_sessions@table",
            name="make_test_sessions",
        ),
    ]
    if source == "demo":
        steps.append(
            Node(nodes.synthesise_demo, ["params:demo", "cache"], corpus, name="synthesise_demo")
        )
    if source == "ldc":
        inputs = {"settings": "params:ldc"} | {name: name for name in LDC_READERS}
        steps.append(Node(nodes.join_ldc, inputs, corpus, name="join_ldc"))
    return Pipeline(steps)
