from functools import partial

from kedro.pipeline import Pipeline

from spoken_lid.corpora import LDC_READERS, SPLITS
from spoken_lid.pipelines.corpus import nodes
from spoken_lid.pipelines.plan import step

_step = partial(step, "preparation")


def create_pipeline(source: str) -> Pipeline:
    """``source`` is "corpus" (the catalog's entry), "ldc" or "demo"."""
    corpus = {"corpus": "corpus", "ldc": "ldc_corpus", "demo": "demo_corpus"}[source]
    train, dev, calibration, test = splits = [f"{split}_split" for split in SPLITS]
    settings, seed, heard = "params:corpus", "params:seed", ["audio_settings", "cache"]
    training = [train, dev, calibration, "cuts", "other_sessions", settings, "params:augment", seed]
    steps = [
        _step(nodes.check_corpus, [corpus, settings, "params:audio"], ["sound_rows", heard[0]]),
        _step(
            nodes.find_speech,
            [corpus, "sound_rows", settings, *heard],
            ["manifest", "cuts", "skipped"],
        ),
        _step(nodes.split_corpus, ["manifest", settings, seed], splits),
        _step(nodes.make_other_sessions, ["other_languages", "manifest", *heard], "other_sessions"),
        _step(nodes.make_sessions, [*training, "cache"], ["sessions@table", "fold_notes"]),
        _step(nodes.limit_session_length, ["sessions@table", "audio_settings"], "model_settings"),
        _step(
            nodes.make_test_sessions,
            [test, "cuts", train, "model_settings", "cache"],
            "test_sessions@table",
        ),
    ]
    if source == "demo":
        steps.append(_step(nodes.synthesise_demo, ["params:demo", "cache"], corpus))
    if source == "ldc":
        steps.append(_step(nodes.join_ldc, ["params:ldc", *LDC_READERS], corpus))
    return Pipeline(steps)
