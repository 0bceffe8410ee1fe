from kedro.pipeline import Pipeline

from spoken_lid.parameters.root import Parameters
from spoken_lid.pipelines.corpus import pipeline as corpus
from spoken_lid.pipelines.evaluation.pipeline import TRIAL_INPUTS
from spoken_lid.pipelines.growth import labels, nodes
from spoken_lid.pipelines.wiring import node


def create_pipeline(parameters: Parameters) -> Pipeline:
    """From the model ``grow.model`` and a corpus to a model that knows both."""
    base, settings, paths = "base_model", "params:grow", [".record_paths", ".test_record_paths"]
    matched = ["matched_corpus", "base_audio"]
    training, testing = ([base, f"{kind}sessions@arrays", "cache"] for kind in ("", "test_"))
    growing = [base, paths[0], "sessions@arrays", "manifest", settings]
    judged = [base, ".plain_model", *paths, *TRIAL_INPUTS]
    described = [".plain_model", ".growth_trials", "sessions@table", "manifest", "fold_notes"]
    return corpus.create_pipeline("matched", parameters) + Pipeline(
        [
            node("preparation", "grow", labels.match_labels, [base, "added_corpus"], matched),
            node("front_end", "grow", nodes.run_front_ends, training, paths[0]),
            node("front_end", "grow", nodes.run_front_ends, testing, paths[1], "run_on_test"),
            node("detector_training", "grow", nodes.grow_model, growing, ".plain_model"),
            node("evaluation", "grow", nodes.make_trials, judged, ".growth_trials"),
            node("export", "grow", nodes.describe_model, described, [".model", ".summary"]),
        ]
    )
